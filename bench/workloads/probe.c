// Preloaded into a program, to end it where it would enter main.
//
// With PROBE_STOP=loaded, the process first stops itself before the program's constructors, so that
// its memory can be read.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef int Main(int, char **, char **);
typedef int Start(Main *, int, char **, void *, void *, void *, void *);

static void reach(const char *point) {
  const char *stop = getenv("PROBE_STOP");
  if (stop && strcmp(stop, point) == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); // An interrupted benchmark leaves no process behind.
    raise(SIGSTOP);
  }
}

static int instead_of_main(int argc, char **argv, char **environment) {
  _exit(0);
}

int __libc_start_main(Main *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end) {
  reach("loaded");
  Start *start = (Start *)dlsym(RTLD_NEXT, "__libc_start_main");
  return start(instead_of_main, argc, argv, init, fini, loader_fini, stack_end);
}
