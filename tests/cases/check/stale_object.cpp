// The header changed after measure.cpp was compiled. Other hierarchies still convert.
#include "shape.h"

struct Brush {
  virtual int width() { return 2; }
};

int main() { SHOW(measure(new Shape) + hide(new Brush)->width()); }

//--- header shape.h
struct Shape {
  virtual int area() { return 9; }
  virtual int side() { return 3; }
};

//--- lto measure.cpp
#include "shape.h"

int measure(Shape *shape) { return hide(shape)->area(); }

//--- header shape.h
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};
int measure(Shape *shape);
