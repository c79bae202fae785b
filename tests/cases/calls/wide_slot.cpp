// On x86-64 the slot of a hot call has 64 bits, so the call adds it straight from memory. It makes way
// for a slot whose index a member pointer holds.
//
// flags: -fno-unroll-loops
// show: code total
// show: tables
struct Shape {
  virtual int area() = 0;
  virtual int sides() = 0;
};
template <int N> struct Polygon : Shape {
  int area() override { return 10 * N; }
  int sides() override { return N; }
};

PROBE int total(Shape **shapes, int count) {
  int sum = 0;
  do
    sum += hide(*shapes++)->area();
  while (--count);
  return sum;
}

int main() {
  Shape *shapes[] = {new Polygon<3>, new Polygon<4>, new Polygon<5>, new Polygon<6>};
  SHOW(total(shapes, 4));
  SHOW(hide(shapes[1])->area());
  SHOW(hide(shapes[2])->sides());
  auto volatile member = &Shape::sides;
  SHOW((shapes[3]->*member)());
}
