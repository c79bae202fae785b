// The plain layout keeps every slot, the whole prefix and the standard type_info.
//
// link: -Wl,--relvt-layout=plain
// show: tables
struct Base {
  virtual int unused() { return 1; }
  virtual int used() { return 2; }
};
struct Derived : Base {
  int used() override { return 3; }
};

int main() { SHOW(hide(new Base)->used() * 10 + hide<Base>(new Derived)->used()); }
