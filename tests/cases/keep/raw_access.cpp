// The program reads a slot by hand.
struct Shape {
  virtual int side() { return 3; }
  virtual int area() { return 9; }
};

int main() {
  Shape *shape = hide(new Shape);
  auto slots = *reinterpret_cast<int (***)(Shape *)>(shape);
  SHOW(slots[1](shape));
}
