#include "shape.h"
#include <cassert>

#if defined(INSERT) || defined(APPEND) || defined(PURE)
#define HAS_ADDED
#endif

#ifndef KEYLESS
Shape::~Shape() {}
int Shape::sides() const { return 2; }
const char *Named::name() const { return "named"; }
#ifdef MOVE
int Measurable::scale() const { return 9; }
int Measurable::area() const { return 1; }
#elif !defined(REMOVE_CALLED)
int Shape::area() const { return 1; }
#endif
#ifndef REMOVE
int Shape::unused() const { return 3; }
#endif
#if defined(INSERT) || defined(APPEND)
int Shape::added() const { return 7; }
#endif
#ifdef INSERT
int Named::length() const { return 8; }
#endif
#endif

int Square::sides() const { return 4; }
const char *Square::name() const { return "square"; }
Shape *makeSquare() { return new Square; }

Error::Error() : runtime_error("failed") {}
int Error::code() const { return 5; }
#ifdef INSERT
int Error::added() const { return 6; }
#endif

void inspect(Shape *shape) {
  Named *named = dynamic_cast<Named *>(shape);
  printf("%s: %d sides, %s\n", typeid(*shape).name(), shape->sides(), named ? named->name() : "-");
#ifndef REMOVE_CALLED
  printf("area %d\n", shape->area());
#endif
#ifdef HAS_ADDED
  assert(shape->added() == 7);
#endif
#ifdef INSERT
  assert(!named || named->length() == 8);
#endif
#ifdef MOVE
  Measurable *volatile base = shape;
  assert(base->scale() == 9 && dynamic_cast<Shape *>(base) == shape);
#endif
  delete shape;
}

int codeOf(void (*thrower)()) {
  try {
    thrower();
  } catch (const Error &error) {
#ifdef INSERT
    assert(error.added() == 6);
#endif
    puts(error.what());
    return error.code();
  }
  return 0;
}
