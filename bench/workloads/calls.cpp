// A virtual call in a hot loop, in a program with CLASSES overriders of which it uses the first
// USED.
//
// Prints the nanoseconds per call of the fastest sample. Usage: calls USED CALLS SAMPLES

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>
#include <utility>

struct Step {
  virtual ~Step() = default;
  virtual unsigned apply(unsigned value) const = 0;
  unsigned salt = std::rand();
};

template <int N> struct Numbered : Step {
  unsigned apply(unsigned value) const override { return value + (salt ^ (N + 1)); }
};

template <int... N> Step *make(int which, std::integer_sequence<int, N...>) {
  Step *made = nullptr;
  ((which == N ? made = new Numbered<N> : nullptr), ...);
  return made;
}

// Few enough that a branch predictor learns their order, so that its misses do not hide the call.
constexpr int kObjects = 64;
Step *objects[kObjects];

extern "C" [[gnu::noinline]] unsigned hot_loop(long calls) {
  unsigned value = 0;
#pragma clang loop unroll(disable)
  [[clang::code_align(64)]] for (long call = 0; call < calls; ++call)
    value = objects[call % kObjects]->apply(value);
  return value;
}

// An undisturbed sample is all CPU time. In a virtual machine the CPU-time clocks sometimes read
// too low, which would spoil a minimum.
static double nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  const int used = std::atoi(argv[1]), samples = std::atoi(argv[3]);
  volatile long calls = std::atol(argv[2]);
  for (int index = 0; index < kObjects; ++index)
    objects[index] = make(index % used, std::make_integer_sequence<int, CLASSES>());
  std::shuffle(objects, objects + kObjects, std::minstd_rand());

  double fastest = 1e18;
  for (int sample = 0; sample < samples; ++sample) {
    const double start = nanoseconds();
    [[maybe_unused]] volatile unsigned result = hot_loop(calls);
    fastest = std::min(fastest, nanoseconds() - start);
  }
  std::printf("%f\n", fastest / calls);
}
