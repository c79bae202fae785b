// In a library, only the header that is declared private lets its class convert.
//
// flags: -fvisibility=hidden
// link: -Wl,--relvt-private=detail/* -Wl,--relvt-private=main.cpp
#include "api/meter.h"
#include "detail/scale.h"

struct Gauge : Meter {
  int read() override { return hide(new Scale)->factor(); }
};

Meter *make() { return new Gauge; }

//--- header detail/scale.h
struct Scale {
  virtual int factor() { return 2; }
};

//--- header api/meter.h
struct Meter {
  virtual void reset() {}
  virtual int read() = 0;
};
EXPORT Meter *make();

//--- client client.cpp
#include "api/meter.h"

int main() { SHOW(make()->read()); }
