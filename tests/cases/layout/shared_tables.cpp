// Twin overrides only what nothing calls, so it shares Base's table.
//
// show: tables
struct Base {
  virtual int used() { return 1; }
  virtual int unused() { return 2; }
};
struct Twin : Base {
  int unused() override { return 3; }
};
struct Other : Base {
  int used() override { return 4; }
};

int main() {
  Base *all[] = {new Base, new Twin, new Other};
  for (Base *base : all)
    SHOW(hide(base)->used());
}
