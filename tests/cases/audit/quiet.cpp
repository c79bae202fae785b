// With no outside use, an audited program runs as any other. The runtime may read base offsets.
//
// link: -Wl,--relvt-audit
#include <typeinfo>

struct Top {
  virtual ~Top() {}
  virtual int level() { return 0; }
};
struct Left : virtual Top {
  long own = 1;
  Left() { SHOW(hide<Top>(this)->level()); }
  int level() override { return own; }
};
struct Right : virtual Top {};
struct Bottom : Right, Left {
  int level() override { return 2; }
};

int main() {
  auto member = &Top::level;
  try {
    throw Bottom();
  } catch (Top &top) {
    SHOW((top.**hide(&member))());
    SHOW(dynamic_cast<Left &>(top).own);
    puts(typeid(top).name());
  }
  ::delete hide<Top>(new Bottom);
}
