// Constant tables from C, each of which fills pages of its own.
#include <stdio.h>
#include <stdlib.h>

static int twice(int it) { return 2 * it; }
static int next(int it) { return it + 1; }

static const char filler[] = "filler";

#define FOUR(it) it, it, it, it
#define MANY(it) FOUR(FOUR(FOUR(FOUR(FOUR(it)))))
#define TABLE(name)                                                                                \
  static const char *const name##_words[] = {#name, MANY(filler), 0};                               \
  const char *name(int at) { return name##_words[at]; }

TABLE(early) TABLE(late) TABLE(signalled) TABLE(raced) TABLE(forked) TABLE(unused)

struct Step {
  const char *name;
  short small;
  long long wide;
  int (*run)(int);
  const struct Step *after;
};
static const struct Step steps[] = {
    {"twice", -3, 1LL << 40, twice, &steps[1]},
    {"next", 7, -5, next, &steps[2]},
    {"abs", 0, 0, abs, 0},
};
const void *first_step(int at) { return &steps[at]; }

void walk(int at) {
  for (const struct Step *it = &steps[at]; it; it = it->after)
    printf("%s %d %lld %d\n", it->name, it->small, it->wide, it->run(-4));
}
