// Hierarchies count in the order of their mangled names. One that is kept anyway does not count.
//
// link: -Wl,--relvt-limit=1 -Wl,--relvt-keep=A
struct C {
  virtual int value() { return 3; }
};
struct B {
  virtual int value() { return 2; }
};
struct A {
  virtual int value() { return 1; }
};

int main() { SHOW(hide(new C)->value() + hide(new B)->value() + hide(new A)->value()); }
