/* For programs that are linked with --relvt-on-demand. It is C as well as C++. */
#ifndef RELVT_ON_DEMAND_H
#define RELVT_ON_DEMAND_H

#include <link.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The start of dl_phdr_info, which C declares only under _GNU_SOURCE. */
struct relvt_loaded_file {
  uintptr_t base;
  const char *path;
  const ElfW(Phdr) * segments;
  uint16_t count;
};

int relvt_each_loaded_file(int (*)(struct relvt_loaded_file *, size_t, void *),
                           void *) __asm__("dl_iterate_phdr");

/* A file that builds pages on demand has a note with the distance to a function that builds all. */
static inline int relvt_build_file(struct relvt_loaded_file *file, size_t size, void *count) {
  static const char owner[] = "relvt-pages";
  const ElfW(Phdr) * segment;
  (void)size;
  for (segment = file->segments; segment < file->segments + file->count; ++segment) {
    const uintptr_t mask = segment->p_align == 8 ? 7 : 3;
    uintptr_t at = file->base + segment->p_vaddr;
    const uintptr_t end = at + segment->p_memsz;
    while (segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= end) {
      const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
      const uintptr_t body = (at + sizeof *note + note->n_namesz + mask) & ~mask;
      if (note->n_namesz == sizeof owner && note->n_type == 1 &&
          !memcmp(note + 1, owner, sizeof owner)) {
        ((void (*)(void))(body + (uintptr_t)(intptr_t)*(const int32_t *)body))();
        ++*(int *)count;
      }
      at = (body + note->n_descsz + mask) & ~mask;
    }
  }
  return 0;
}

/* Builds every page that is still waiting, in the program and in each library that is loaded. None
   of them makes a system call for its tables after this. Returns how many files have such pages,
   which is 0 if none was linked with the option. */
static inline int relvt_build_all(void) {
  int count = 0;
  relvt_each_loaded_file(relvt_build_file, &count);
  return count;
}

#ifdef __cplusplus
}
#endif

#endif
