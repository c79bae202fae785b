// The comparison that a cast to a final class makes is found in the IR, wherever the source hid it.
struct Shape {
  virtual int area() { return 1; }
};
struct Square final : Shape {};
struct Circle : Shape {};

template <class T> using Is = decltype([](Shape *it) { return dynamic_cast<T *>(it) != nullptr; });

int main() {
  SHOW(Is<Square>{}(hide<Shape>(new Square)));
  SHOW(Is<Square>{}(hide<Shape>(new Circle)));
}
