#include "shape.h"

struct Square : Shape {
  int area() const override { return 4; }
};
struct Box : Shape {
  int area() const override { return 6; }
};

const Shape &shape(int index) {
  static const Square square;
  static const Box box;
  static const Shape *volatile all[] = {&square, &box};
  return *all[index];
}
