// One object for full LTO and one for ThinLTO each have a copy of the same vtable.
#include "shape.h"

int main() { SHOW(hide<Shape>(new Square)->sides() + fromFull()->sides() + fromThin()->sides()); }

//--- header shape.h
struct Shape {
  virtual int sides() { return 0; }
};
struct Square : Shape {
  int sides() override { return 4; }
};
Shape *fromFull(), *fromThin();

//--- lto full.cpp -flto=full
#include "shape.h"
Shape *fromFull() { return hide<Shape>(new Square); }

//--- lto thin.cpp -flto=thin
#include "shape.h"
Shape *fromThin() { return hide(new Square) ? new Shape : nullptr; }
