// Bitcode that relvt did not compile is in the LTO unit, but its calls are not marked.
#include "shape.h"

int main() { SHOW(measure(new Shape)); }

//--- header shape.h
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};
extern "C" int measure(Shape *shape);

//--- bitcode measure.cpp
#include "shape.h"

int measure(Shape *shape) { return shape->area(); }
