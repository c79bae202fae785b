// The code holds the address of a vtable itself, which is no address point.
struct Shape {
  virtual int area();
};
extern "C" char table[] asm("_ZTV5Shape");
int main() {
  SHOW(hide(new Shape)->area());
  SHOW(hide(+table) != nullptr);
}

//--- lto shape.cpp
struct Shape {
  virtual int area();
};
int Shape::area() { return 4; }
