// A VTT that survives inlining is read-only too.
//
// show: symbols _ZTT _ZTC relvt.relative
struct Top {
  virtual int level() { return 0; }
};
struct Middle : virtual Top {
  long own = 1;
  [[gnu::noinline, gnu::used]] Middle(int) { SHOW(hide<Top>(this)->level()); }
  int level() override { return own; }
};
struct Bottom : Middle {
  Bottom() : Middle(1) { SHOW(hide<Top>(this)->level()); }
  int level() override { return 2; }
};
struct Cellar : Middle {
  long more = 3;
  Cellar() : Middle(2) { SHOW(hide<Top>(this)->level()); }
  int level() override { return more; }
};

int main() { hide(new Bottom), hide(new Cellar); }
