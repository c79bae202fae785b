// A stub passes on arguments of every kind: variadic, on the stack, in vectors and by value.
//
// link: -Wl,--relvt-calls=stub
#include <stdarg.h>
using Floats = float __attribute__((vector_size(16)));
struct Large {
  long words[9];
};

struct Sum {
  virtual double variadic(int, ...) { return 0; }
  virtual double many(int, long, char, int, long long, int, int, int, int, double, float, double,
                      double, double, double, double, double, double) {
    return 0;
  }
  virtual float vector(Floats, Floats) { return 0; }
  virtual Large large(int, Large it) { return it; }
};
struct RealSum : Sum {
  double variadic(int count, ...) override {
    va_list rest;
    va_start(rest, count);
    double sum = 0;
    while (count--) {
      sum = 2 * sum + va_arg(rest, int);
      sum = 2 * sum + va_arg(rest, double);
    }
    va_end(rest);
    return sum;
  }
  double many(int a, long b, char c, int d, long long e, int f, int g, int h, int i, double j,
              float k, double l, double m, double n, double o, double p, double q,
              double r) override {
    double sum = 0;
    for (double it : (double[]){1. * a, 1. * b, 1. * c, 1. * d, 1. * e, 1. * f, 1. * g, 1. * h,
                                1. * i, j, k, l, m, n, o, p, q, r})
      sum = 2 * sum + it;
    return sum;
  }
  float vector(Floats a, Floats b) override { return a[0] + 10 * a[3] + 100 * b[1]; }
  Large large(int at, Large it) override { return it.words[at] += 50, it; }
};

int main() {
  for (Sum *sum : (Sum *[]){hide(new Sum), hide<Sum>(new RealSum)}) {
    SHOW(sum->variadic(5, 1, 2., 3, 4., 5, 6., 7, 8., 9, 10.));
    SHOW(sum->many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18));
    SHOW(sum->vector(Floats{1, 2, 3, 4}, Floats{5, 6, 7, 8}));
    SHOW(sum->large(8, {{1, 2, 3, 4, 5, 6, 7, 8, 9}}).words[8]);
  }
}
