// Ends the program at a call that has no function to go to.

#include "shim.h"

extern "C" [[noreturn, gnu::cold]] void relvt_stop(const char *before, const char *name,
                                                   const char *after) {
  stop(before, name, after);
}
