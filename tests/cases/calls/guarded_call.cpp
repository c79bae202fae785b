// A hot call with two small targets tests a flag in the table, so both are inlined.
//
// flags: -fno-unroll-loops -fno-vectorize
// show: code total
struct Shape {
  virtual int area() { return 1; }
};
struct Square : Shape {
  int area() override { return 4; }
};

PROBE int total(Shape **shapes, int count) {
  int sum = 0;
  do
    sum += hide(*shapes++)->area();
  while (--count);
  return sum;
}

int main() {
  Shape *shapes[] = {new Shape, new Square, new Square};
  SHOW(total(shapes, 3));
}
