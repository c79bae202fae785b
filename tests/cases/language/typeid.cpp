// One `typeid` serves converted and standard classes, and a null pointer still throws.
//
// link: -Wl,--relvt-keep=Standard
#include <typeinfo>

struct Base {
  virtual ~Base() {}
};
struct Other {
  virtual ~Other() {}
};
struct Derived : Other, Base {};
struct Standard {
  virtual ~Standard() {}
};

int main() {
  Base *base = hide<Base>(new Derived), *null = hide<Base>(nullptr);
  Standard *standard = hide(new Standard);
  puts(typeid(*base).name());
  puts(typeid(*standard).name());
  SHOW(typeid(*base) == typeid(Derived));
  SHOW(typeid(*base) == typeid(Base));
  try {
    puts(typeid(*null).name());
  } catch (std::bad_typeid &) {
    puts("bad_typeid");
  }
}
