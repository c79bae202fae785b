// At -O0 no read has a TBAA tag and nothing is inlined.
//
// flags: -O0 -g
#include <typeinfo>

struct Top {
  virtual ~Top() {}
  virtual int level() { return 0; }
};
struct Left : virtual Top {
  Left() { SHOW(level()); }
  int level() override { return 1; }
};
struct Right : virtual Top {};
struct Bottom : Right, Left {
  int level() override { return 2; }
};

int main() {
  Top *top = new Bottom;
  auto member = &Top::level;
  SHOW((top->*member)());
  SHOW(dynamic_cast<Left *>(top)->level());
  puts(typeid(*top).name());
  ::delete top;
}
