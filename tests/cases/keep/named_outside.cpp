// Trust does not lift evidence: a symbol of the trusted object names Shape. Brush converts.
//
// link: -Wl,--relvt-trust=measure.o
#include "shape.h"

struct Brush {
  virtual int width() { return 2; }
};

int main() { SHOW(measure(new Shape) + hide(new Brush)->width()); }

//--- header shape.h
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};
int measure(Shape *shape);

//--- native measure.cpp
#include "shape.h"

int measure(Shape *shape) { return shape->area(); }
