// Made type_info objects, casts and exceptions on LLVM's C++ runtime.
//
// flags: -stdlib=libc++
#include <typeinfo>

struct Base {
  virtual ~Base() {}
};
struct Made : Base {};
struct Thrown : virtual Base {};

int main() {
  Base &made = *hide<Base>(new Made), &again = *hide<Base>(new Made);
  puts(typeid(made).name());
  SHOW(typeid(made) == typeid(again));
  SHOW(typeid(made) == typeid(Thrown));
  SHOW(typeid(made).hash_code() == typeid(again).hash_code());
  SHOW(typeid(made).before(typeid(Thrown)) != typeid(Thrown).before(typeid(made)));
  try {
    throw Thrown();
  } catch (Base &caught) {
    SHOW(dynamic_cast<Thrown *>(hide(&caught)) != nullptr);
  }
}
