// A call through a shared stub passes every kind of argument and result, and exceptions.
//
// link: -Wl,--relvt-calls=stub
// show: code area
struct Big {
  long words[4];
};
struct Shape {
  virtual int area() { return 1; }
  virtual Big grow(double by, long, long, long, long, long last) { return {{long(by), last}}; }
};
struct Square : Shape {
  int area() override { return 4; }
  Big grow(double by, long, long, long, long, long last) override { throw long(by) + last; }
};

PROBE int area(Shape *shape) { return shape->area() + 1; }

int main() {
  Shape *shapes[] = {new Shape, new Square};
  for (Shape *shape : shapes) {
    SHOW(area(shape));
    try {
      SHOW(hide(shape)->grow(20, 1, 2, 3, 4, 5).words[1]);
    } catch (long thrown) {
      SHOW(thrown);
    }
  }
}
