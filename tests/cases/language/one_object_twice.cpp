// One file is linked twice, and its two internal classes get one name.
// Their code is the same, so they can share a plan.
//
// thin: each copy's markers would have to lead to its own table, and they have one name
int main() { puts("main"); }

//--- lto twice.cpp
namespace {
struct Local {
  virtual int first() { return 1; }
};
int printed = SHOW(hide(new Local)->first());
} // namespace

//--- lto twice.cpp
