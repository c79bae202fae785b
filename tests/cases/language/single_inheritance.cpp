// A call adds a 32-bit distance to the vptr. An inherited slot leads to the base's function.
//
// show: tables
// show: code area
struct Shape {
  virtual int area() { return 0; }
  virtual int corners() { return 0; }
};
struct Square : Shape {
  int area() override { return 4; }
  int corners() override { return 4; }
};
struct Circle : Shape {
  int area() override { return 3; }
};

PROBE int area(Shape *shape) { return shape->area(); }

int main() {
  Shape *shapes[] = {new Shape, new Square, new Circle};
  for (Shape *shape : shapes)
    SHOW(area(shape) * 10 + hide(shape)->corners());
}
