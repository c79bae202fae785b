// MemorySanitizer would take a VTT on the stack for uninitialised, so the VTT stays standard.
//
// flags: -O0 -fsanitize=memory -fvisibility=hidden
// show: symbols _ZTT
struct Root {
  virtual int id() { return 1; }
  int value = 7;
};
struct Middle : virtual Root {
  Middle() { value += id(); }
};
struct Leaf : Middle {};

[[gnu::noinline]] static void poison_stack() {
  char unwritten[512];
  hide(unwritten);
}

int main() {
  poison_stack();
  SHOW(Leaf().value);
}
