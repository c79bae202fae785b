// Casts down, across, to void, to a final class, to ambiguous or private bases, and of references.
#include <typeinfo>

struct Base {
  virtual ~Base() {}
};
struct Side {
  virtual ~Side() {}
};
struct Left : Base {};
struct Right : Base {};
struct Twice final : Left, Right, Side {};
struct Secret : Side, private Left {
  Base *base() { return this; }
};

template <class To, class From> long cast(From *from) {
  To *to = dynamic_cast<To *>(hide(from));
  return to ? (char *)to - (char *)from : 999;
}

int main() {
  Twice twice;
  Secret secret;
  Base *bases[] = {new Base, new Left, (Left *)&twice, (Right *)&twice, secret.base(), nullptr};
  for (Base *base : bases)
    printf("%ld %ld %ld %ld %ld %ld\n", cast<Left>(base), cast<Right>(base), cast<Side>(base),
           cast<Twice>(base), cast<Secret>(base), cast<void>(base));
  Side *sides[] = {&twice, &secret};
  for (Side *side : sides)
    printf("%ld %ld\n", cast<Base>(side), cast<Left>(side));
  try {
    (void)dynamic_cast<Right &>(*hide(bases[1]));
  } catch (std::bad_cast &) {
    puts("bad_cast");
  }
}
