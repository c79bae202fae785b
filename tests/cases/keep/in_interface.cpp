// An exported function hands out a class that its symbol does not name.
//
// flags: -fvisibility=hidden
#include "meter.h"

struct Gauge : Meter {
  int read() override { return 2; }
};

Kit make() { return {new Gauge}; }

//--- header meter.h
struct Meter {
  virtual void reset() {}
  virtual int read() = 0;
};
struct Kit {
  Meter *meter;
};
EXPORT Kit make();

//--- client client.cpp
#include "meter.h"

int main() { SHOW(make().meter->read()); }
