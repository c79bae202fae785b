// C is not foreign C++, whether an object, an archive member, bitcode or a library.
extern "C" int one(), two(), three(), four();

struct Shape {
  virtual int area() { return one() + two() + three() + four(); }
};

int main() { SHOW(hide(new Shape)->area()); }

//--- native one.c -g
int one(void) { return 1; }

//--- archive two.c
int two(void) { return 2; }

//--- bitcode three.c
int three(void) { return 3; }

//--- shared four.c -g
int four(void) { return 4; }
