// A deleted slot leads to the runtime's handler, and its neighbours keep their places.
//
// link: -Wl,--relvt-layout=plain
// show: tables
struct Base {
  virtual int before() { return 1; }
  virtual void never() = delete;
  virtual int after() { return 2; }
};

int main() { SHOW(hide(new Base)->before() + hide(new Base)->after()); }
