// A program that loads modules is open. This module derives from a class of the program's header.
//
// flags: -fvisibility=hidden
// link: -ldl
#include "plugin.h"
#include <dlfcn.h>

int main() {
  auto make = (Plugin * (*)()) dlsym(dlopen("./extra.so", RTLD_NOW), "make");
  SHOW(hide(new Plugin)->run() * 10 + make()->run());
}

//--- header plugin.h
struct Plugin {
  virtual void stop() {}
  virtual int run() { return 1; }
};

//--- module extra.cpp
#include "plugin.h"

struct Extra : Plugin {
  int run() override { return 2; }
};
extern "C" EXPORT Plugin *make() { return new Extra; }
