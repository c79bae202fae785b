// `type` was compiled as a function that only reads. Making a type_info writes, in another file.
#include "base.h"

struct Derived : Base {};

int main() {
  Base *base = hide<Base>(new Derived);
  for (int i = 0; i < 2; ++i)
    puts(type(base).name());
}

//--- header base.h
#include <typeinfo>

struct Base {
  virtual void anchor() {}
};
[[gnu::pure]] const std::type_info &type(Base *base);

//--- lto type.cpp
#include "base.h"

[[gnu::noinline]] const std::type_info &type(Base *base) { return typeid(*base); }
