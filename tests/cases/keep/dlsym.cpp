// The program gets at a module without naming `dlopen`.
#include "shape.h"
#include <dlfcn.h>

int main() {
  auto open = (void *(*)(const char *, int))dlsym(RTLD_DEFAULT, "dlopen");
  SHOW(((int (*)(Shape *))dlsym(open("./measure.so", RTLD_NOW), "measure"))(new Shape));
}

//--- header shape.h
struct Shape {
  virtual int unused() { return 0; }
  virtual int area() { return 4; }
};

//--- module measure.cpp
#include "shape.h"

extern "C" EXPORT int measure(Shape *shape) { return shape->area(); }
