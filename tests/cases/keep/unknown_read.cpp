// An initialiser has no function that could explain its call, which has no type test. So the call
// could be on any class of this file, but on none that only the other file has.
struct [[clang::lto_visibility_public]] Public {
  virtual int get() { return 1; }
};
struct Neighbour {
  virtual int get() { return 2; }
};

int early = hide(new Public)->get();
int other();

int main() { SHOW(early + hide(new Neighbour)->get() + other()); }

//--- lto other.cpp
struct Distant {
  virtual int get() { return 4; }
};
int other() { return hide(new Distant)->get(); }
