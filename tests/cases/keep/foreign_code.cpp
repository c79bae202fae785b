// An archive member calls a hidden class without naming it. Only the internal class converts.
//
// flags: -fvisibility=hidden
#include "shape.h"

namespace {
struct Brush {
  virtual int width() { return 2; }
};
} // namespace

int main() { SHOW(measure(new Shape) + hide(new Brush)->width()); }

//--- header shape.h
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};
extern "C" int measure(Shape *shape);

//--- archive measure.cpp
#include "shape.h"

int measure(Shape *shape) { return shape->area(); }
