// One file is linked twice, and its two internal classes get one name.
int main() { puts("main"); }

//--- lto twice.cpp -DMETHOD=first
namespace {
struct Local {
  virtual int first() { return 1; }
  virtual int second() { return 2; }
};
int printed = SHOW(hide(new Local)->METHOD());
} // namespace

//--- lto twice.cpp -DMETHOD=second
