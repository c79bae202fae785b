// An ABI tag can put into a class's name any character that means something in a marker's.
#define HIERARCHY(Name, tag)                                                                       \
  struct [[gnu::abi_tag(tag)]] Name {                                                              \
    virtual int unused() { return 0; }                                                             \
    virtual int get() { return 1; }                                                                \
  };                                                                                               \
  struct Sub##Name : Name {                                                                        \
    int get() override { return 2; }                                                               \
  };                                                                                               \
  int use##Name() {                                                                                \
    Name *base = hide(new Name), *derived = hide(new Sub##Name);                                   \
    return base->get() + 10 * derived->get() + 100 * !!dynamic_cast<Sub##Name *>(derived);         \
  }
HIERARCHY(Dot, "v1.2")
HIERARCHY(Dash, "x-y")
HIERARCHY(Percent, "%2E")
HIERARCHY(Words, "a b,#")
namespace {
HIERARCHY(Inner, "é.-")
}

int main() { SHOW(useDot() + useDash() + usePercent() + useWords() + useInner()); }
