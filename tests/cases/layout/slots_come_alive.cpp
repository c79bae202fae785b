// Only a virtual makes a Late, and only Late's virtual calls `third`.
//
// show: tables
struct Base {
  virtual Base *first() { return this; }
  virtual int second() { return 1; }
  virtual int third() { return 2; }
};
struct Late : Base {
  int second() override { return hide<Base>(this)->third(); }
  int third() override { return 3; }
};
struct Early : Base {
  Base *first() override { return new Late; }
};

int main() { SHOW(hide<Base>(new Early)->first()->second()); }
