// One file makes an object of a header's internal class, and another calls it. A template's
// instance for a source file's own class is no such twin.
#include "registry.h"

namespace {
struct Own {};
} // namespace

int install();
int main() {
  SHOW(install());
  SHOW(registry().shared->second() + hide(new Box<void(Own **)>)->get());
  SHOW(!!dynamic_cast<Leaf *>(registry().base));
}

//--- header registry.h
struct Base {
  virtual void anchor() {}
};
namespace {
struct Shared {
  virtual int first() { return 1; }
  virtual int second() { return 2; }
};
struct Leaf : Base {};
} // namespace
struct Registry {
  Shared *shared;
  Base *base;
};
inline Registry &registry() {
  static Registry it;
  return it;
}
template <class> struct Box {
  virtual int get() { return 3; }
};

//--- lto install.cpp
#include "registry.h"

namespace {
struct Own {};
} // namespace

int install() {
  registry() = {new Shared, new Leaf};
  return hide(new Box<void(Own **)>)->get();
}
