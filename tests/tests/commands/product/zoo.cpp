#include "zoo.h"

Animal::~Animal() { printf("~Animal\n"); }
int Animal::age() const { return 3; }
int Dog::legs() const { return 4; }
Swimmer::Swimmer() {
  Animal *it = hide(this);
  printf("%s %d\n", typeid(*it).name(), it->legs());
}
int Swimmer::fins() const { return 5; }
int Flier::wings() const { return 2; }
int Duck::legs() const { return 2; }
int Snake::legs() const { return -1; }
template struct Crawler<6>;
Trouble::~Trouble() = default;
int Trouble::code() const { return 10; }
int Escape::code() const { return 11; }
int Quiet::volume() const { return 20; }
int Quieter::volume() const { return 21; }

namespace {
// Internal, in a shared hierarchy.
struct Stray : Dog {
  const char *name() const override { return "stray"; }
};

// No other module has this hierarchy.
struct Cage {
  virtual int bars() const { return 30; }
};
struct Aviary : Cage {
  int bars() const override { return 31; }
};
} // namespace

Animal *make(int kind) {
  switch (kind) {
  case 0: return new Dog;
  case 1: return new Duck;
  case 2: return new Crawler<8>;
  case 3: return new Snake;
  default: return new Stray;
  }
}

Quiet *makeQuiet() {
  SHOW(hide(new Cage)->bars() + hide<Cage *>(new Aviary)->bars());
  return new Quieter;
}

Getter getter() { return &Animal::age; }
int call(const Animal *it, Getter get) { return (it->*get)(); }
void inspect(Animal *it) { examine(it); }
void escape() { throw Escape(); }

int catchTrouble(void (*function)()) {
  try {
    function();
  } catch (const Trouble &it) {
    return it.code();
  }
  return 0;
}
