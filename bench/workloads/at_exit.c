// Preloaded into a program, to write the private memory of its executable, in KiB, to the file
// $AT_EXIT as it exits. The libraries whose paths start with $AT_EXIT_UNDER count too. With
// $AT_EXIT_STOP it stops the process there instead.
//
// It asks about each page, because a page that was built on demand is a mapping with no file.

#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

// The bits of an entry of /proc/self/pagemap. The kernel's page of zeros is not exclusive.
static const uint64_t Present = 1ull << 63, OfFile = 1ull << 61, Exclusive = 1ull << 56;

static uintptr_t count;

static int measure(struct dl_phdr_info *file, size_t size, void *prefix) {
  // The executable has no name.
  if (*file->dlpi_name && !(prefix && strncmp(file->dlpi_name, prefix, strlen(prefix)) == 0))
    return 0;
  const int pages = open("/proc/self/pagemap", O_RDONLY);
  const uintptr_t bytes = getpagesize();
  uintptr_t page = 0;
  for (const ElfW(Phdr) *it = file->dlpi_phdr; it < file->dlpi_phdr + file->dlpi_phnum; ++it) {
    const uintptr_t start = file->dlpi_addr + it->p_vaddr;
    if (it->p_type != PT_LOAD)
      continue;
    for (page = page > start / bytes ? page : start / bytes; page * bytes < start + it->p_memsz; ++page) {
      uint64_t entry;
      if (pread(pages, &entry, sizeof entry, page * sizeof entry) != sizeof entry)
        abort();
      count += (entry & (Present | OfFile | Exclusive)) == (Present | Exclusive);
    }
  }
  return close(pages);
}

__attribute__((destructor)) static void report(void) {
  if (getenv("AT_EXIT_STOP")) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); // An interrupted benchmark leaves no process behind.
    raise(SIGSTOP);
  }
  dl_iterate_phdr(measure, getenv("AT_EXIT_UNDER"));
  FILE *output = fopen(getenv("AT_EXIT"), "w");
  fprintf(output, "%lu\n", count * getpagesize() / 1024);
  fclose(output);
}
