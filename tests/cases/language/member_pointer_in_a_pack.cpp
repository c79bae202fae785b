// A member pointer that only pack indexing selects still keeps its slot.
//
// flags: -std=c++26
// show: tables Square
struct Shape {
  virtual int side() { return 1; }
  virtual long area() { return 2; }
};
struct Square : Shape {
  long area() override { return 4; }
};

template <auto... Members> struct Calls {
  static long first(Shape *shape) {
    auto volatile member = Members...[0];
    return (shape->*member)();
  }
};
template <class T> using Area = Calls<&T::area>;

int main() { SHOW(Area<Shape>::first(hide<Shape>(new Square))); }
