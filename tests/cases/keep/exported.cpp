// A library exports a function whose name mentions a hidden class.
//
// flags: -fvisibility=hidden
// link: -Wl,--relvt-private=*
#include "shape.h"

void make(Shape *&shape) { shape = new Shape; }

//--- header shape.h
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};
EXPORT void make(Shape *&shape);

//--- client client.cpp
#include "shape.h"

int main() {
  Shape *shape;
  make(shape);
  SHOW(shape->area());
}
