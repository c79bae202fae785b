#include "shape.h"

struct Triangle : Shape {
  int area() const override { return 6; }
};

extern "C" Shape *makeShape() { return new Triangle; }
