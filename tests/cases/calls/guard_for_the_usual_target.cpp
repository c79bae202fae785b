// A hot call has too many targets to test, but most classes share one. A flag in the table tells those,
// and the rest read their slot.
//
// flags: -fno-unroll-loops
// show: code total
struct Shape {
  virtual int margin() { return stored; }
  int stored = 2;
};
template <int N> struct Usual : Shape {};
template <int N> struct Special : Shape {
  int margin() override { return 100 * N; }
};

PROBE int total(Shape **shapes, int count) {
  int sum = 0;
  do
    sum += hide(*shapes++)->margin();
  while (--count);
  return sum;
}

int main() {
  Shape *shapes[] = {new Shape,    new Usual<1>,   new Usual<2>,   new Usual<3>,  new Usual<4>,
                     new Usual<5>, new Special<1>, new Special<2>, new Special<3>};
  SHOW(total(shapes, 9));
}
