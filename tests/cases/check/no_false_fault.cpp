// Files that agree draw no fault, whatever their options, and though one sees an incomplete type.
//
// link: -Wl,--relvt-strict
#include "shape.h"

struct Square : Shape {
  Square *grow(Size size, ...) override { return side += size.width, this; }
};

int main() { SHOW(measure(new Square)); }

//--- header shape.h
struct Size {
  long width, height, depth;
};
struct Unknown;
struct Shape {
  long side = 1;
  virtual Shape *grow(Size, ...) = 0;
  virtual Unknown describe(Unknown);
};
long measure(Shape *shape);

//--- lto describe.cpp -g
#include "shape.h"

struct Unknown {
  double value;
};
Unknown Shape::describe(Unknown it) { return it; }

//--- lto measure.cpp -O0
#include "shape.h"

long measure(Shape *shape) { return shape->grow({2, 3, 4}, 5)->side; }
