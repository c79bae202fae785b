// `delete` takes the deleting destructor. `::delete` takes the complete one, and offset-to-top.
//
// show: tables Both
#include <stdlib.h>

struct First {
  virtual ~First() { puts("~First"); }
};
struct Second {
  virtual ~Second() { puts("~Second"); }
};
struct Both : First, Second {
  ~Both() { puts("~Both"); }
  static void operator delete(void *object) { puts("own delete"), ::operator delete(object); }
};

int main() {
  delete hide<Second>(new Both);
  ::delete hide<Second>(new Both);
  delete hide(new Second);
}
