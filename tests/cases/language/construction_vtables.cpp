// While a base of a diamond is built or destroyed, calls, casts and typeid see that base.
#include <typeinfo>

struct Top {
  int value = 1;
  virtual ~Top() {}
  virtual int level() { return 0; }
};
[[gnu::noinline]] void inspect(Top *top);

struct Left : virtual Top {
  Left() { inspect(this); }
  ~Left() { inspect(this); }
  int level() override { return value; }
};
struct Right : virtual Top {
  long padding = 2;
  Right() { inspect(this); }
  ~Right() { inspect(this); }
  int level() override { return padding + value; }
};
struct Bottom : Left, Right {
  Bottom() { inspect(this); }
  int level() override { return 9; }
};

void inspect(Top *top) {
  printf("%s %d, whole at %td, right %d\n", typeid(*top).name(), top->level(),
         (char *)dynamic_cast<void *>(top) - (char *)top, !!dynamic_cast<Right *>(top));
}

int main() { delete hide<Top>(new Bottom); }
