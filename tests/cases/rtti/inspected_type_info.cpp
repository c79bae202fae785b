// Code can look at the bases of a type_info that is made on first use.
//
// show: tables
#include <cxxabi.h>
#include <typeinfo>

#ifndef __GLIBCXX__ // Only libstdc++ declares the class.
namespace __cxxabiv1 {
struct __si_class_type_info : std::type_info {
  ~__si_class_type_info();
  const std::type_info *__base_type;
};
} // namespace __cxxabiv1
#endif

struct Base {
  virtual void anchor() {}
};
struct Derived : Base {};

int main() {
  Base &object = *hide<Base>(new Derived);
  puts(static_cast<const abi::__si_class_type_info &>(typeid(object)).__base_type->name());
}
