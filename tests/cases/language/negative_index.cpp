// An ordinary `p[-1]` looks like a read of a vtable's prefix, and must still read what it did.
#include <typeinfo>

struct Base {
  virtual ~Base() {}
};
struct Derived : Base {};

PROBE const char *previous(const char ***cursor) { return (*cursor)[-1]; }
PROBE long earlier(long **cursor) { return (*cursor)[-2]; }

int main() {
  const char *words[] = {"one", "two"}, **word = words + 1;
  long numbers[] = {7, 8, 9}, *number = numbers + 2;
  Base &base = *hide<Base>(new Derived);
  printf("%s %ld %s\n", previous(&word), earlier(&number), typeid(base).name());
  SHOW(dynamic_cast<void *>(&base) == &base);
}
