// Preloaded into a program, to write the private memory of its executable, in KiB, to the file
// $AT_EXIT as it exits.
//
// It asks about each page, because a page that was built on demand is a mapping with no file.

#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The bits of an entry of /proc/self/pagemap. The kernel's page of zeros is not exclusive.
static const uint64_t Present = 1ull << 63, OfFile = 1ull << 61, Exclusive = 1ull << 56;

// The first file is the executable.
static int measure(struct dl_phdr_info *file, size_t size, void *output) {
  const int pages = open("/proc/self/pagemap", O_RDONLY);
  const uintptr_t bytes = getpagesize();
  uintptr_t count = 0, page = 0;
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
  fprintf(output, "%lu\n", count * bytes / 1024);
  return 1;
}

__attribute__((destructor)) static void report(void) {
  FILE *output = fopen(getenv("AT_EXIT"), "w");
  dl_iterate_phdr(measure, output);
  fclose(output);
}
