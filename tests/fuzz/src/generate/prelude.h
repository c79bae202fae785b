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
int fork(), close(int), waitpid(int, int *, int);
[[noreturn]] void _exit(int);
int pthread_create(unsigned long *, const void *, void *(*)(void *), void *);
int pthread_join(unsigned long, void **);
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

// Runs the whole program on several threads at once, in a child that prints nothing. One that got
// ahead of a table that is built on demand would crash.
ALWAYS_INLINE void race(void *(*run)(void *), void *argument) {
  int status = -1;
  if (const int child = fork()) {
    waitpid(child, &status, 0);
    return (void)printf("race %d\n", status);
  }
  close(1);
  unsigned long threads[3];
  for (unsigned long &thread : threads)
    pthread_create(&thread, nullptr, run, argument);
  run(argument);
  for (unsigned long thread : threads)
    pthread_join(thread, nullptr);
  _exit(0);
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
