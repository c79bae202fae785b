// A member pointer reaches slot 2, which stays there. Slot 3 moves into the room before it.
//
// show: tables
struct Base {
  virtual int zero() { return 0; }
  virtual int one() { return 1; }
  virtual int two() { return 2; }
  virtual int three() { return 3; }
};
struct Derived : Base {
  int two() override { return 12; }
  int three() override { return 13; }
};

int main() {
  auto member = &Base::two;
  Base *all[] = {new Base, new Derived};
  for (Base *base : all)
    SHOW((hide(base)->**hide(&member))() * 100 + hide(base)->three());
}
