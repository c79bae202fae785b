// Two files each have an internal class of one name, with different slots.
namespace {
struct Local {
  virtual int first() { return 1; }
  virtual int second() { return 2; }
};
} // namespace

int other();
int main() { SHOW(hide(new Local)->second() * 10 + other()); }

//--- lto other.cpp
namespace {
struct Local {
  virtual int second() { return 3; }
};
struct Child : Local {
  int second() override { return 4; }
};
} // namespace

int other() { return hide(new Local)->second() + hide<Local>(new Child)->second(); }
