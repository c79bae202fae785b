// The header was not private: a client derives from its class, and hands the object in.
//
// flags: -fvisibility=hidden
// link: -Wl,--relvt-audit -Wl,--relvt-private=shape.h
// expect: audit
#include "shape.h"

int measure(Shape *shape) { return shape->area() + hide(new Shape)->area(); }

//--- header shape.h
struct Shape {
  virtual int area() { return 1; }
};
extern "C" EXPORT int measure(Shape *shape);

//--- client client.cpp
#include "shape.h"

struct Square : Shape {
  int area() override { return 4; }
};

int main() { SHOW(measure(new Square)); }
