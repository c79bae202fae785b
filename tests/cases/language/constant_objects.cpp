// A vptr in a constant initialiser moves to the new table too.
struct Unit {
  virtual int scale() const { return 1; }
};
struct Kilo : Unit {
  int scale() const override { return 1000; }
};

constexpr Unit unit;
constexpr Kilo kilos[2];
thread_local Kilo local;
const Unit *units[] = {&unit, &kilos[1]};

int main() {
  for (const Unit *it : units)
    SHOW(hide(it)->scale());
  SHOW(hide<Unit>(&local)->scale());
}
