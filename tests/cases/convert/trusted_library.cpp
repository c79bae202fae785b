// A trusted C++ library leaves the link closed.
//
// link: -Wl,--relvt-trust=libtwice.so
int twice(int);

struct Shape {
  virtual int area() { return twice(4); }
};

int main() { SHOW(hide(new Shape)->area()); }

//--- shared twice.cpp
int twice(int value) { return 2 * value; }
