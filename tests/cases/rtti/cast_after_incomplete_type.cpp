// A `typeid` of a pointer to an incomplete class leaves this file with an internal type_info of it.
#include "root.h"
#include <typeinfo>

const char *name() { return typeid(Leaf *).name(); }

#include "leaf.h"

int main() {
  puts(name());
#ifdef __GLIBCXX__ // libc++ takes the two for different types, against the standard.
  SHOW(dynamic_cast<Leaf *>(make()) != nullptr);
#endif
}

//--- header root.h
struct Root {
  virtual void anchor() {}
};
struct Leaf;
Root *make();

//--- header leaf.h
struct Leaf : Root {
  void anchor() override;
};

//--- lto leaf.cpp
#include "root.h"

#include "leaf.h"

void Leaf::anchor() {}
Root *make() { return new Leaf; }
