// One call site serves a converted and a standard class, and member pointers keep their values.
//
// link: -Wl,--relvt-keep=Standard
#include <string.h>

struct Plain {
  int direct() { return 1; }
};
struct Converted : Plain {
  virtual int first() { return 2; }
  virtual int second() { return 3; }
};
struct Child : Converted {
  int second() override { return 4; }
};
struct Standard : Plain {
  virtual int first() { return 5; }
  virtual int second() { return 6; }
};

template <class T> [[gnu::noinline]] int call(T *object, int (T::*member)()) {
  long words[2];
  memcpy(words, hide(&member), sizeof words);
  if (member != &T::direct)
    printf("%ld %ld\n", words[0], words[1]);
  return (hide(object)->*member)();
}

int main() {
  SHOW(call<Converted>(new Converted, &Converted::direct));
  SHOW(call<Converted>(new Converted, &Converted::second));
  SHOW(call<Converted>(new Child, &Converted::second));
  SHOW(call<Standard>(new Standard, &Standard::second));
}
