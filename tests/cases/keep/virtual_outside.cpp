// The vtable is here, but one of its functions is native C++, which calls through `this`.
#include "shape.h"

int Shape::side() { return 3; }

int main() { SHOW(hide(new Shape)->area()); }

//--- header shape.h
struct Shape {
  virtual int side();
  virtual int area();
};

//--- native area.cpp
#include "shape.h"

int Shape::area() { return side() * side(); }
