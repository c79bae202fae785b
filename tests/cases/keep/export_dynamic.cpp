// -rdynamic exports the symbols of a visible class, but not those of a hidden one.
//
// link: -rdynamic -Wl,--relvt-private=main.cpp
struct Visible {
  virtual int value() { return 1; }
};
struct [[gnu::visibility("hidden")]] Hidden {
  virtual int value() { return 2; }
};

int main() { SHOW(hide(new Visible)->value() + hide(new Hidden)->value()); }
