// A C++ library opens the link. Declaring the header private does not hide its class.
//
// link: -Wl,--relvt-private=*
#include "shape.h"

int main() { SHOW(measure(new Shape)); }

//--- header shape.h
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};
extern "C" int measure(Shape *shape);

//--- shared measure.cpp
#include "shape.h"

int measure(Shape *shape) { return shape->area(); }
