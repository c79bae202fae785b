// Each table has only the prefix words that something reads.
//
// show: tables
#include <typeinfo>

struct Bare {
  virtual int bare() { return 1; }
};
struct Typed {
  virtual int typed() { return 2; }
};
struct Topped {
  virtual int topped() { return 3; }
};
struct All : Bare, Typed, Topped {
  int bare() override { return 4; }
};

int main() {
  All all;
  Typed &typed = *hide<Typed>(&all);
  SHOW(hide<Bare>(&all)->bare() + hide(new Bare)->bare());
  SHOW(typeid(typed) == typeid(All));
  SHOW(dynamic_cast<void *>(hide<Topped>(&all)) == &all);
}
