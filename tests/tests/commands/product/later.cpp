// A plugin that the contract has never seen. It names type_info objects that no module did.
#include "host.h"

struct Tagged {
  virtual int label() const { return 50; }
};

// It joins a new root to a shared hierarchy.
struct Wolf : Tagged, Dog {
  int age() const override { return 9; }
};

struct Whisper : Quieter {
  int volume() const override { return 23; }
};

struct DayKeeper : Keeper {
  int shift() const override { return Keeper::shift() + 1; }
  Animal *adopt() override {
    Quiet *quiet = makeQuiet();
    printf("%s %d %d\n", typeid(Quieter).name(), typeid(*quiet) == typeid(Quieter),
           typeid(*quiet) == typeid(Quiet));
    try {
      throw Whisper();
    } catch (const Quiet &it) {
      SHOW(it.volume());
    }
    Animal *wolf = hide<Animal *>(new Wolf);
    SHOW(dynamic_cast<Tagged *>(wolf)->label());
    return wolf;
  }
  void panic() override { throw Escape(); }
};

extern "C" API Keeper *hire() { return new DayKeeper; }
