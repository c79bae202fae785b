// No symbol of the trusted object names Shape, but its debug information does.
//
// link: -Wl,--relvt-trust=measure.o
#include "shape.h"

int main() { SHOW(measure(new art::Shape)); }

//--- header shape.h
namespace art {
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};
} // namespace art
extern "C" int measure(art::Shape *shape);

//--- native measure.cpp -g
#include "shape.h"

int measure(art::Shape *shape) { return shape->area(); }
