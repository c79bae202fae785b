#include "shape.h"
#include <initializer_list>

template <class T> static T *hide(T *pointer) {
  T *volatile hidden = pointer;
  return hidden;
}

struct Circle : Shape {
  int area() const override { return 30 + Shape::area(); }
  int unused() const override { return 33; }
  virtual int radius() const { return 5; }
  ~Circle() override { puts("~Circle"); }
};

struct Ring final : Circle, Named {
  int radius() const override { return 6; }
  const char *name() const override { return "ring"; }
};

struct Own {
  virtual int own() const { return 11; }
};

struct Tile : Own, Square {
  int sides() const override { return 40; }
};

struct Timeout : Error {
  int code() const override { return 60; }
};

#ifdef NO_CONSTANT
static Ring &constant = *hide(new Ring);
#else
static Ring constant;
#endif

extern "C" void run() {
  setbuf(stdout, nullptr);
  for (Circle *circle : {hide(new Circle), hide<Circle>(new Ring), hide<Circle>(&constant)})
    printf("%d %d %d %d\n", circle->area(), circle->sides(), circle->radius(),
           dynamic_cast<Ring *>(circle) != nullptr);
  printf("%s %d\n", hide<Named>(&constant)->name(), hide<Own>(new Tile)->own());
  printf("%d\n", dynamic_cast<Ring *>(hide<Named>(&constant)) == &constant);
  inspect(new Circle);
  inspect(new Ring);
  inspect(new Tile);
  printf("%d\n", codeOf([] { throw Timeout(); }));
}
