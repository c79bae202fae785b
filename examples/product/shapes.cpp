#include "shape.h"

Shape::~Shape() = default;

struct Square : Shape {
  int side;
  explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
};

Shape *makeSquare(int side) { return new Square(side); }
