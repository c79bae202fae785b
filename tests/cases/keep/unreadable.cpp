// lld does not look at an object's DWARF, but relvt must, so even an internal class stays.
namespace {
struct Shape {
  virtual int area() { return 9; }
};
} // namespace

int main() { SHOW(hide(new Shape)->area()); }

//--- native damaged.s
.section .debug_info
.long 4, 99
