// Naming one class keeps its whole hierarchy, and no other.
//
// link: -Wl,--relvt-keep=Circ*
namespace art {
struct Shape {
  virtual int area() { return 1; }
};
struct Circle : Shape {};
struct Square : Shape {};
struct Brush {
  virtual int width() { return 2; }
};
} // namespace art

using namespace art;
int main() { SHOW(hide(new Circle)->area() + hide(new Square)->area() + hide(new Brush)->width()); }
