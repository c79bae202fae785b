// The shim is the code that a converted program needs beyond its tables. The plugin carries it as
// bitcode and adds to each link only the functions that the link uses.
//
// It includes no header and passes only pointers and integers, so one build serves every target
// with the same pointer size.

#pragma once

using size_t = __SIZE_TYPE__;
using intptr_t = __INTPTR_TYPE__;
using uintptr_t = __UINTPTR_TYPE__;
using int32_t = __INT32_TYPE__;

/// The address that the 32-bit distance at `base + at` leads to, counted from `base`.
/// It lies in another object, which pointer arithmetic may not reach.
inline const char *follow(const char *base, intptr_t at) {
  return reinterpret_cast<const char *>(uintptr_t(base) +
                                        *reinterpret_cast<const int32_t *>(base + at));
}

extern "C" intptr_t write(int, const void *, size_t);
extern "C" [[noreturn]] void abort();

[[noreturn]] static inline void stop(const char *before, const char *name, const char *after) {
  const char *pieces[] = {"relvt: ", before, name, after};
  for (const char *piece : pieces)
    write(2, piece, __builtin_strlen(piece));
  abort();
}
