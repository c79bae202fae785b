// The name of an object's source says C, and yet it is C++. The classes that are handed to it stay.
#include "shapes.h"

struct Unseen {
  virtual int get() { return 7; }
};

int main() { SHOW(typed(new Typed) + untyped(new Untyped) + hide(new Unseen)->get()); }

//--- header shapes.h
struct Typed {
  virtual int unused() { return 0; }
  virtual int get() { return 1; }
};
struct Untyped {
  virtual int unused() { return 0; }
  virtual int get() { return 2; }
};
extern "C" int typed(Typed *), untyped(void *);

//--- native legacy.c -x c++
#include "shapes.h"

int typed(Typed *it) { return it->get(); }
int untyped(void *it) { return static_cast<Untyped *>(it)->get(); }
