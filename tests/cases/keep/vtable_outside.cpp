// The base's key function, and so its vtable, is in a native object.
#include "shape.h"

struct Square : Shape {
  int area() override { return 4; }
};

int main() { SHOW(hide(new Shape)->area() + hide<Shape>(new Square)->area()); }

//--- header shape.h
struct Shape {
  virtual int area();
};

//--- native shape.cpp
#include "shape.h"

int Shape::area() { return 1; }
