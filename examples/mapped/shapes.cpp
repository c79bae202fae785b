#include "shapes.h"

int shapes::Square::area() const { return side * side; }
int shapes::Box::area() const { return width * height; }
