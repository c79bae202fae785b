// A library hands out a hidden interface that no symbol names. A class in a source file converts.
//
// flags: -fvisibility=hidden
#include "meter.h"

struct Scale {
  virtual int factor() { return 2; }
};
struct Gauge : Meter {
  int read() override { return hide(new Scale)->factor(); }
};

Meter *make() { return new Gauge; }

//--- header meter.h
struct Meter {
  virtual void reset() {}
  virtual int read() = 0;
};
EXPORT Meter *make();

//--- client client.cpp
#include "meter.h"

int main() { SHOW(make()->read()); }
