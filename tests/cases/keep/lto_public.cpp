// A call of such a class has no type test, so it cannot be marked.
struct [[clang::lto_visibility_public]] Interface {
  virtual int first() { return 1; }
  virtual int second() { return 2; }
};
struct Implementation : Interface {
  int second() override { return 3; }
};

int main() { SHOW(hide<Interface>(new Implementation)->second()); }
