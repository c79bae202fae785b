// What every generated file needs. The templates are always inlined, so that no symbol of theirs
// tells the linker which classes a file uses.
#ifdef __cpp_rtti
#include <typeinfo>
#endif

extern "C" {
extern struct _IO_FILE *stdout;
void setbuf(_IO_FILE *, char *);
int printf(const char *, ...);
void *dlopen(const char *, int);
void *dlsym(void *, const char *);
}

#define API __attribute__((visibility("default")))
#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define NEVER_INLINE __attribute__((noinline)) inline

struct Big {
  long first, middle[3], last;
};

template <class Signature, class Class> using Member = Signature Class::*;

// Gives back a value that the optimiser knows nothing about.
template <class T> ALWAYS_INLINE T hide(T value) {
  volatile T copy = value;
  return copy;
}

// Finds a function of a plugin.
ALWAYS_INLINE auto load(const char *plugin, const char *symbol) {
  const int rtld_now = 2;
  return (void (*)())dlsym(dlopen(plugin, rtld_now), symbol);
}

#if defined(__cpp_rtti) && defined(__cpp_exceptions)
template <class To, class From> ALWAYS_INLINE To *cast_reference(From *from) {
  try {
    return &dynamic_cast<To &>(*from);
  } catch (...) {
    return nullptr;
  }
}
#endif

NEVER_INLINE void show_offset(const char *label, const void *from, const void *to) {
  if (to)
    printf("%s %ld\n", label, (long)to - (long)from);
  else
    printf("%s null\n", label);
}

// `succeeds` is what the standard says of the cast.
NEVER_INLINE void show_cast(const char *label, const void *from, const void *to, bool succeeds) {
  printf((to != nullptr) == succeeds ? "standard " : "nonstandard ");
  show_offset(label, from, to);
}
