// A thrown type and its base keep a standard type_info. Their quiet relative does not.
//
// show: tables
// show: symbols _ZTI
#include <typeinfo>

struct Base {
  virtual void anchor() {}
};
struct Thrown : Base {};
struct Quiet : Base {};

int main() {
  Base &quiet = *hide<Base>(new Quiet), &base = *hide(new Base);
  printf("%s %s\n", typeid(quiet).name(), typeid(base).name());
  try {
    throw Thrown();
  } catch (Base &caught) {
    Base &hidden = *hide(&caught);
    puts(typeid(hidden).name());
  }
}
