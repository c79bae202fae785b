// Prints the area of a square, and of the shape of each plugin on its command line.
#include "shape.h"
#include <dlfcn.h>
#include <stdio.h>

static void show(Shape *shape) {
  printf("%d\n", shape->area());
  delete shape;
}

int main(int argc, char **argv) {
  show(makeSquare(2));
  for (int i = 1; i < argc; ++i) {
    void *plugin = dlopen(argv[i], RTLD_NOW);
    if (!plugin) {
      fprintf(stderr, "%s\n", dlerror());
      return 1;
    }
    show(reinterpret_cast<Shape *(*)()>(dlsym(plugin, "makeShape"))());
  }
}
