// Slots 1, 3 and 5 become 0, 1 and 2. Only the subclasses of Middle need the last.
//
// show: tables
// show: code five
#define SLOT(name, value)                                                                          \
  virtual int name() { return value; }

struct Base {
  SLOT(zero, 0) SLOT(one, 1) SLOT(two, 2) SLOT(three, 3)
};
struct Middle : Base {
  SLOT(one, 11) SLOT(four, 4) SLOT(five, 5)
};
struct Leaf : Middle {
  SLOT(three, 23) SLOT(five, 25)
};

PROBE int five(Middle *middle) { return middle->five(); }

int main() {
  Base *all[] = {new Base, new Middle, new Leaf};
  for (Base *base : all)
    SHOW(hide(base)->one() * 100 + hide(base)->three());
  SHOW(five(new Middle) * 100 + five(new Leaf));
}
