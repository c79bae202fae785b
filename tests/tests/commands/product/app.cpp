#include "host.h"
#include <dlfcn.h>

Keeper::~Keeper() { printf("~Keeper\n"); }
int Keeper::shift() const { return 40; }

struct Puppy : Dog {
  int age() const override { return 1; }
};
struct Mallard : Duck, Named {
  int wings() const override { return 22; }
};
struct Riot : Escape {
  int code() const override { return 12; }
};

// Its vptr is in its initialiser.
static Quieter constant;

static void visit(Animal *it) {
  examine(hide(it));
  inspect(it);
  delete hide(it);
}

static int run(const char *path) {
  void *plugin = dlopen(path, RTLD_NOW);
  if (!plugin)
    return printf("%s\n", dlerror());
  Keeper *keeper = reinterpret_cast<Keeper *(*)()>(dlsym(plugin, "hire"))();
  printf("%s %d\n", typeid(*keeper).name(), keeper->shift());
  visit(keeper->adopt());
  try {
    keeper->panic();
  } catch (const Trouble &it) {
    printf("%s %d %d\n", typeid(it).name(), it.code(), !!dynamic_cast<const Escape *>(&it));
  }
  delete keeper;
  return dlclose(plugin);
}

int main(int argc, char **argv) {
  for (int kind = 0; kind < 5; ++kind)
    visit(make(kind));
  Animal *own[] = {new Dog,   new Duck,  new Crawler<6>, new Crawler<8>,
                   new Snake, new Puppy, new Mallard};
  for (Animal *it : own)
    visit(it);
  SHOW(makeQuiet()->volume() + hide<Quiet *>(&constant)->volume());
  SHOW(!!dynamic_cast<Quieter *>(makeQuiet()));

  SHOW(catchTrouble([] { throw Riot(); }));
  try {
    escape();
  } catch (const Riot &) {
    printf("wrong handler\n");
  } catch (const Trouble &it) {
    SHOW(it.code());
  }
  try {
    SHOW(dynamic_cast<Duck &>(*make(0)).legs());
  } catch (const std::bad_cast &) {
    printf("bad cast\n");
  }

  // Nothing may remember a plugin that has been closed.
  for (int round = 0; round < 2; ++round)
    for (int i = 1; i < argc; ++i)
      if (run(argv[i]))
        return 1;
  visit(make(1));
}
