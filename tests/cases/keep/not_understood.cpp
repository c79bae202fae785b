// One file is compiled twice with the same options, and its two internal classes get one name.
int main() { puts("main"); }

//--- header method.h
#define METHOD first

//--- lto twice.cpp
#include "method.h"
namespace {
struct Local {
  virtual int first() { return 1; }
  virtual int second() { return 2; }
};
int printed = SHOW(hide(new Local)->METHOD());
} // namespace

//--- header method.h
#define METHOD second

//--- lto twice.cpp
