// The optimiser would merge these two slot loads into one, though only one class converts.
//
// link: -Wl,--relvt-keep=Standard
struct Converted {
  virtual int first() { return 1; }
  virtual int second() { return 2; }
};
struct Child : Converted {
  int second() override { return 3; }
};
struct Standard {
  virtual int first() { return 4; }
  virtual int second() { return 5; }
};

PROBE int either(bool which, void *object) {
  return which ? ((Converted *)object)->second() : ((Standard *)object)->second();
}

int main() {
  SHOW(either(true, new Converted));
  SHOW(either(true, new Child));
  SHOW(either(false, new Standard));
}
