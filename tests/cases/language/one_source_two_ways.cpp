// Two objects of one source define the same symbols, and each keeps its own internal classes.
//
// thin: an object's id leaves out its text, so that an edit need not change the plan
// link: -Wl,--allow-multiple-definition
int main() { puts("main"); }

//--- header variant.h
constexpr int variant = 1;

//--- lto twice.cpp
#include "variant.h"

int common() { return 0; }
namespace {
struct Engine {
  virtual int run() { return 0; }
};
struct Tuned : Engine {
  int run() override { return variant; }
};
Engine plain;
Tuned tuned;
int printed = SHOW(hide(&plain)->run() + hide<Engine>(&tuned)->run());
} // namespace

//--- header variant.h
constexpr int variant = 2;

//--- lto twice.cpp
