// dynamic_cast on objects whose class is DEPTH derivations below the root.
//
//   Level<0> <- Level<1> <- ... <- Level<DEPTH>     a chain
//   Level<N>, Side <- Mixed<N>                      a branch off each of its classes
//
// Exits with 1 if a cast gives a wrong answer. Usage: casts REPEATS

#include <cstdlib>
#include <utility>

template <int N> struct Level : Level<N - 1> {
  long field = N;
};
template <> struct Level<0> {
  virtual ~Level() = default;
};
struct Side {
  virtual ~Side() = default;
};
template <int N> struct Mixed : Level<N>, Side {};
using Root = Level<0>;

extern "C" {
[[gnu::noinline]] void *cast_down(Root *object) { return dynamic_cast<Level<1> *>(object); }
[[gnu::noinline]] void *cast_across(Root *object) { return dynamic_cast<Side *>(object); }
[[gnu::noinline]] void *cast_failing(Root *object) { return dynamic_cast<Mixed<0> *>(object); }
}

// Hides each object's class from the optimiser.
Root *volatile hidden;

// Every class has an object, so that no table is dropped and no cast has a constant answer.
template <int... N> void makeAll(std::integer_sequence<int, N...>) {
  ((hidden = new Level<N>, hidden = new Mixed<N>), ...);
}

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  makeAll(std::make_integer_sequence<int, DEPTH + 1>());
  auto *plain = new Level<DEPTH>;
  auto *mixed = new Mixed<DEPTH - 1>;
  for (int repeats = std::atoi(argv[1]); repeats > 0; --repeats) {
    hidden = plain;
    if (cast_down(hidden) != static_cast<Level<1> *>(plain) || cast_failing(hidden))
      return 1;
    hidden = mixed;
    if (cast_across(hidden) != static_cast<Side *>(mixed))
      return 1;
  }
}
