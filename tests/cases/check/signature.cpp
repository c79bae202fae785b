// Both files spell the class alike, but pass its argument differently. The call is never made.
#include "shape.h"

int main(int count, char **) { SHOW(count > 1 ? measure(new Shape) : 0); }

//--- header shape.h
struct Size {
#ifdef PRECISE
  double width;
#else
  long width;
#endif
};
struct Shape {
  virtual int area(Size size) { return size.width; }
};
int measure(Shape *shape);

//--- lto measure.cpp -DPRECISE
#include "shape.h"

int measure(Shape *shape) { return hide(shape)->area({3}); }
