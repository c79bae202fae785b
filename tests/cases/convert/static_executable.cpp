// The C++ runtime's own archives are not foreign code.
//
// link: -static
#include <typeinfo>

struct Base {
  virtual ~Base() {}
};
struct Derived : Base {};

int main() {
  Base *base = hide<Base>(new Derived);
  puts(typeid(*base).name());
  delete base;
}
