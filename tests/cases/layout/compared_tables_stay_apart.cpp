// A cast to a final class compares vptrs, so equal tables must keep their own addresses.
//
// show: tables
struct Base {
  virtual ~Base() {}
};
struct One final : Base {};
struct Two final : Base {};

int main() {
  Base *all[] = {new One, new Two};
  for (Base *base : all)
    SHOW(!!dynamic_cast<One *>(hide(base)) * 10 + !!dynamic_cast<Two *>(hide(base)));
}
