// The vptr need never be stored for such a call, so a stub could not load it.
//
// link: -Wl,--relvt-calls=stub
struct One {
  [[gnu::const, gnu::noinline]] virtual int get() const { return 1; }
};
struct Two : One {
  [[gnu::const, gnu::noinline]] int get() const override { return 2; }
};

PROBE int pick(bool first) {
  One one;
  Two two;
  return (first ? one : two).get();
}

int main() {
  SHOW(pick(hide("y")[0] == 'y'));
  SHOW(pick(hide("n")[0] == 'y'));
}
