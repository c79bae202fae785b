// Nothing calls `unused`. Only `unused` calls `helper` and makes an Orphan, so those go too.
//
// show: tables
// show: symbols _ZN
struct Base {
  virtual int unused();
  virtual int helper() { return 1; }
  virtual int used() { return 2; }
};
struct Derived : Base {
  int helper() override { return 3; }
  int used() override { return 4; }
};
struct Orphan : Base {
  int used() override { return 5; }
};
int Base::unused() { return hide<Base>(new Orphan)->helper(); }

int main() { SHOW(hide(new Base)->used() + hide<Base>(new Derived)->used()); }
