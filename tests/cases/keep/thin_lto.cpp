// A ThinLTO module is outside the LTO unit, and calls Shape without naming it.
#include "shape.h"

int main() { SHOW(measure(new Shape)); }

//--- header shape.h
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};
extern "C" int measure(Shape *shape);

//--- bitcode measure.cpp -flto=thin
#include "shape.h"

int measure(Shape *shape) { return shape->area(); }
