// Clients look up the slots of a resilient class, so its table stays as the C++ ABI has it.
//
// flags: -fvisibility=hidden
// link: -Wl,--relvt-resilient=Shape
#include "shape.h"
Shape *make() { return new Shape; }

//--- header shape.h
struct Shape {
  virtual int area() { return 4; }
};
[[gnu::visibility("default")]] Shape *make();

//--- client client.cpp
#include "shape.h"
int main() { SHOW(make()->area()); }
