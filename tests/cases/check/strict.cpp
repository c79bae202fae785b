// --relvt-strict makes a fault an error.
//
// link: -Wl,--relvt-strict
// expect: link-error
#include "shape.h"

int main() { SHOW(measure(new Shape)); }

//--- header shape.h
struct Shape {
#ifndef NDEBUG
  virtual int dump() { return 1; }
#endif
  virtual int area() { return 9; }
};
int measure(Shape *shape);

//--- lto measure.cpp -DNDEBUG
#include "shape.h"

int measure(Shape *shape) { return hide(shape)->area(); }
