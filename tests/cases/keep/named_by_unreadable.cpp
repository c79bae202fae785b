// Trust lifts the doubt about an object with damaged DWARF, but its symbols are still evidence.
//
// link: -Wl,--relvt-trust=measure.o
#include "shape.h"

int main() { SHOW(measure(new Shape)); }

//--- header shape.h
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};
int measure(Shape *shape);

//--- native measure.cpp
#include "shape.h"

asm(".pushsection .debug_info\n.long 4, 99\n.popsection");

int measure(Shape *shape) { return shape->area(); }
