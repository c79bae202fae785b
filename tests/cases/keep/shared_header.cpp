// A client can include the header of a hidden class, and be handed an object in any way.
//
// flags: -fvisibility=hidden
// link: -Wl,--relvt-private=main.cpp
#include "meter.h"

struct Scale {
  virtual int factor() { return 2; }
};
struct Gauge : Meter {
  int read() override { return hide(new Scale)->factor(); }
};

long make() { return reinterpret_cast<long>(new Gauge); }

//--- header meter.h
struct Meter {
  virtual void reset() {}
  virtual int read() = 0;
};
EXPORT long make();

//--- client client.cpp
#include "meter.h"

int main() { SHOW(reinterpret_cast<Meter *>(make())->read()); }
