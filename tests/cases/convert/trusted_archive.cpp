// The glob that the warning suggests lifts the suspicion.
//
// link: -Wl,--relvt-trust='*/libtwice.a'
int twice(int);

struct Shape {
  virtual int area() { return twice(4); }
};

int main() { SHOW(hide(new Shape)->area()); }

//--- archive twice.cpp
int twice(int value) { return 2 * value; }
