// A pure virtual call from a constructor ends in the runtime's handler, though the slot has only
// one real target.
//
// expect: abort
// show: tables
struct Abstract {
  Abstract() { hide(this)->run(); }
  virtual void run() = 0;
};
struct Concrete : Abstract {
  void run() override { puts("wrong"); }
};

int main() {
  puts("constructing");
  fflush(stdout);
  hide(new Concrete);
}
