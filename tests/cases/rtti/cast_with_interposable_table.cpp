// The type_info of an internal base is found even through a vtable that can be interposed.
//
// flags: -fsemantic-interposition
namespace {
struct Mixin {
  int value = 7;
};
} // namespace
struct Root {
  virtual void anchor() {}
};
struct Leaf : Root, Mixin {
  void anchor() override;
};
void Leaf::anchor() {}

int main() { SHOW(dynamic_cast<Mixin *>(hide<Root>(new Leaf))->value); }
