// Each class is asked for its type in one place only, which is not an ordinary statement.
//
// flags: -std=c++23 -Wno-vla-cxx-extension
#include <typeinfo>

#define HIERARCHY(Name)                                                                            \
  struct Name {                                                                                    \
    virtual int get() { return 1; }                                                                \
  };                                                                                               \
  struct Sub##Name : Name {};                                                                      \
  Name &the##Name = *hide<Name>(new Sub##Name)
HIERARCHY(Assumed);
HIERARCHY(Argument);
HIERARCHY(Member);
HIERARCHY(Bound);
HIERARCHY(Captured);

int length(const char *name = typeid(theArgument).name()) { return __builtin_strlen(name); }

struct Holder {
  const char *name = typeid(theMember).name();
};

int main() {
#if __has_cpp_attribute(assume)
  [[assume(&typeid(theAssumed) == &typeid(SubAssumed))]];
#endif
  SHOW(theAssumed.get());
  SHOW(length());
  puts(Holder{}.name);
  typedef char Row[length(typeid(theBound).name())];
  SHOW(sizeof(Row));
  puts([name = typeid(theCaptured).name()] { return name; }());
}

//--- lto initialiser.cpp
#include <typeinfo>

struct Early {
  virtual void anchor() {}
};
struct SubEarly : Early {};
Early &early = *hide<Early>(new SubEarly);
int printed = puts(typeid(early).name());
