// Trust was misplaced: outside code calls a converted class.
//
// link: -Wl,--relvt-audit -Wl,--relvt-trust=measure.o
// expect: audit
#include "shape.h"

struct Square : Shape {
  int area() override { return 4; }
};

int main() { SHOW(measure(new Square)); }

//--- header shape.h
struct Shape {
  virtual int area() = 0;
};
extern "C" int measure(Shape *shape);

//--- native measure.cpp
#include "shape.h"

int measure(Shape *shape) { return shape->area(); }
