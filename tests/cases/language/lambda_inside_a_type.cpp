// A lambda that is instantiated inside a type hangs off no declaration. What it reads still counts.
//
// flags: -O0
#include <typeinfo>
struct Shape {
  virtual int side() { return 1; }
  virtual int area() { return 2; }
  virtual ~Shape() = default;
};
struct Square : Shape {
  int area() override { return 4; }
};

template <class T> using Name = decltype([](T &it) { return typeid(it).name(); });
template <class T> using Free = decltype([](T *it) { ::delete it; });
template <class T, auto Pick = [] { return &T::area; }> int measure(T *it) { return (it->*Pick())(); }

int main() {
  Shape *shape = hide<Shape>(new Square);
  puts(Name<Shape>{}(*shape));
  SHOW(measure(shape));
  Free<Shape>{}(shape);
}
