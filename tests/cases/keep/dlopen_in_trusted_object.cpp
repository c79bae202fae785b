// Trust says that an object uses none of the program's classes. The module that it loads may.
//
// flags: -fvisibility=hidden
// link: -Wl,--relvt-trust=loader.o
#include "plugin.h"

void *find(const char *module, const char *name);

int main() {
  auto make = (Plugin * (*)()) find("./extra.so", "make");
  SHOW(hide(new Plugin)->run() * 10 + make()->run());
}

//--- header plugin.h
struct Plugin {
  virtual void stop() {}
  virtual int run() { return 1; }
};

//--- native loader.cpp
#include <dlfcn.h>

void *find(const char *module, const char *name) { return dlsym(dlopen(module, RTLD_NOW), name); }

//--- module extra.cpp
#include "plugin.h"

struct Extra : Plugin {
  int run() override { return 2; }
};
extern "C" EXPORT Plugin *make() { return new Extra; }
