// Comes before every C++ file of a case.

#include <stdio.h>

// Keeps the optimiser from learning an object's dynamic type. Leaves no symbol that names the type.
template <class T> [[gnu::always_inline]] static inline T *hide(T *object) {
  asm volatile("" : "+r"(object) : : "memory");
  return object;
}

// A function that keeps its name and signature, for `show: code`.
#define PROBE extern "C" [[gnu::noinline, gnu::used]]

#define EXPORT [[gnu::visibility("default")]]

// Prints an expression and its value.
#define SHOW(...) printf("%s = %ld\n", #__VA_ARGS__, (long)(__VA_ARGS__))
