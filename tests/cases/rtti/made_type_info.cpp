// A type_info that only tables refer to is made on first use, and behaves as a standard one.
//
// show: tables
// show: symbols _ZTI
#include <typeindex>

struct Base {
  virtual void anchor() {}
};
struct Apple : Base {};
struct Pear : Base {};

[[gnu::noinline]] const std::type_info &type(Base *base) { return typeid(*base); }

int main() {
  const std::type_info &apple = type(hide(new Apple)), &pear = type(hide(new Pear));
  printf("%s %s\n", apple.name(), pear.name());
  SHOW(&apple == &type(hide(new Apple)));
  SHOW(apple == pear);
  SHOW(apple.before(pear) != pear.before(apple));
  SHOW(apple.hash_code() == type(hide(new Apple)).hash_code());
  SHOW(apple.hash_code() == pear.hash_code());
  SHOW(std::type_index(apple) == std::type_index(type(hide(new Apple))));
  SHOW((std::type_index(apple) < std::type_index(pear)) == apple.before(pear));
#ifdef __GLIBCXX__ // libc++ hashes and orders by address.
  SHOW(apple.hash_code());
  SHOW(apple.before(pear));
#endif
}
