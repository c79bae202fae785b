// A cast to a final class compares vptrs. Where the optimiser knows the object's, it is left with a
// comparison of two tables.
struct Base {
  virtual int f() { return 1; }
};
struct Leaf final : Base {
  int f() override { return 2; }
};

int main() {
  Base *made = new Base;
  bool is_leaf = dynamic_cast<Leaf *>(made);
  SHOW(is_leaf + hide(made)->f() * 10 + hide<Base>(new Leaf)->f() * 100);
}
