// Each function asks for a type outside its statements, and for another in code that is never
// emitted. So the number of reads in its statements equals that in its IR.
//
// flags: -fopenmp -Wno-vla-cxx-extension -Wno-potentially-evaluated-expression
#include <typeinfo>
#include <utility>

#define HIERARCHY(Name)                                                                            \
  struct Name {                                                                                    \
    virtual void anchor() {}                                                                       \
  };                                                                                               \
  struct Sub##Name : Name {};                                                                      \
  Name &the##Name = *hide<Name>(new Sub##Name)
HIERARCHY(Dead);
HIERARCHY(Caught);
HIERARCHY(Bound);
HIERARCHY(Inherited);

#define LENGTH(object) int(__builtin_strlen(typeid(object).name()))
#define DEAD (false ? LENGTH(theDead) : 0)

struct Error {
  Error() = default;
  Error(const Error &, int length = LENGTH(theCaught)) : length(length) {}
  int length = 0;
};

int caught() {
  try {
    throw Error();
  } catch (Error error) {
    return error.length + DEAD;
  }
}

struct Tuple {
  template <int> int get(int length = LENGTH(theBound)) { return length; }
};
template <> struct std::tuple_size<Tuple> : std::integral_constant<int, 1> {};
template <> struct std::tuple_element<0, Tuple> {
  using type = int;
};

int bound() {
  auto [length] = Tuple();
  return length + DEAD;
}

struct Variadic {
  Variadic(int, ...) {}
};
struct Heir : Variadic {
  using Variadic::Variadic;
  int length = LENGTH(theInherited);
};

int inherited() { return Heir(1, 2).length + DEAD; }

int local(), cast(), parameter(), clause();
int main() {
  for (auto function : {caught, bound, inherited, local, cast, parameter, clause})
    SHOW(function());
}

//--- header asked.h
#include <typeinfo>

struct Unasked {
  virtual void anchor() {}
};
struct ASKED {
  virtual void anchor() {}
};
#define LENGTH int(__builtin_strlen(typeid(*hide(new ASKED)).name()))
#define DEAD (false ? *typeid(*hide(new Unasked)).name() : 0)

//--- lto local.cpp -DASKED=Local
#include "asked.h"

int local() {
  char(*row)[LENGTH] = nullptr;
  return sizeof *row + DEAD;
}

//--- lto cast.cpp -DASKED=Cast
#include "asked.h"

char rows[64];
int cast() { return (char *)((char(*)[LENGTH])rows + 1) - rows + DEAD; }

//--- lto parameter.cpp -DASKED=Parameter
#include "asked.h"

int width(char (*row)[LENGTH]) { return sizeof *row + DEAD; }
int parameter() { return width(nullptr); }

//--- lto clause.cpp -DASKED=Clause
#include "asked.h"

int clause() {
  int threads = DEAD;
#pragma omp parallel num_threads(LENGTH) reduction(+ : threads)
  ++threads;
  return threads;
}
