#include "shape.h"
#include <cstdio>

int main() { std::printf("total area: %d\n", shape(0).area() + shape(1).area()); }
