#include "host.h"

struct Goose : Duck, Named {
  const char *name() const override { return "goose"; }
  int fins() const override { return 55; }
};

struct Flood : Trouble {
  int code() const override { return 13; }
};

struct NightKeeper : Keeper {
  Animal *adopt() override {
    examine(make(2));
    return new Goose;
  }
  void panic() override { throw Flood(); }
};

extern "C" API Keeper *hire() { return new NightKeeper; }
