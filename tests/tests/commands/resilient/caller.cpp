#include "shape.h"

// Before `main`, so the offsets must be there by then.
static const int early = makeSquare()->sides();

extern "C" void run() {
  setbuf(stdout, nullptr);
  Shape *shape = makeSquare();
  printf("%d %d %s\n", early, shape->sides(), dynamic_cast<Named &>(*shape).name());
  printf("%d %d\n", shape->area(), shape->Shape::area());
  delete shape;
  inspect(new Square); // Its constructor is inline.
}
