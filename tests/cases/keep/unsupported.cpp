// One file with an option that reads vtables in another way keeps the whole link standard.
int other();

struct Shape {
  virtual int area() { return 1; }
};

int main() { SHOW(hide(new Shape)->area() + other()); }

//--- lto other.cpp -fexperimental-relative-c++-abi-vtables
int other() { return 2; }
