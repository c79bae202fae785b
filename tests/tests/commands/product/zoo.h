// The interface of libzoo.so. Each class stands for one way in which a table crosses modules.
#include <typeinfo>

extern "C" int printf(const char *, ...);

#define API __attribute__((visibility("default")))
#define SHOW(...) printf("%s = %ld\n", #__VA_ARGS__, (long)(__VA_ARGS__))

template <class T> [[gnu::always_inline]] static inline T hide(T value) {
  volatile T copy = value;
  return copy;
}

// Only the library has its table.
struct API Animal {
  virtual ~Animal();
  virtual int legs() const = 0;
  virtual int age() const;
  virtual Animal *self() { return this; }
};

// Every module has a copy of its table.
struct API Named {
  virtual const char *name() const { return "nameless"; }
  long tag = 1;
};

// Its inline constructor stores two address points of an imported table.
struct API Dog : Named, Animal {
  int legs() const override;
  Dog *self() override { return this; }
};

// While their constructors run, an object has the construction tables of its maker's module.
struct API Swimmer : virtual Animal {
  Swimmer();
  virtual int fins() const;
  int legs() const override { return 0; }
};
struct API Flier : virtual Animal {
  Flier() { SHOW(hide(this)->wings()); }
  virtual int wings() const;
};
struct API Duck : Swimmer, Flier {
  int legs() const override;
};

template <int N> struct API Crawler : Animal {
  int legs() const override { return N; }
};
extern template struct Crawler<6>;

// A cast to it compares vptrs.
struct API Snake final : Animal {
  int legs() const override;
};

struct API Trouble {
  virtual ~Trouble();
  virtual int code() const;
};
struct API Escape : Trouble {
  int code() const override;
};

// No code names the type_info of these.
struct API Quiet {
  virtual int volume() const;
};
struct API Quieter : Quiet {
  int volume() const override;
};

using Getter = int (Animal::*)() const;

API Animal *make(int kind);
API Quiet *makeQuiet();
API Getter getter();
API int call(const Animal *, Getter);
API void inspect(Animal *);
API void escape();
API int catchTrouble(void (*)());

// Each module gets its own copy, and so reads the tables with its own code.
static inline void examine(Animal *it) {
  printf("%s: legs %d, age %d, self %d", typeid(*it).name(), it->legs(), it->age(), it->self() == it);
  printf(", top %ld", (long)((char *)it - (char *)dynamic_cast<void *>(it)));
  printf(", members %d %d", (it->*hide(getter()))(), call(it, &Animal::legs));
  printf(", is %d%d%d%d", typeid(*it) == typeid(Dog), typeid(*it) == typeid(Crawler<8>),
         !!dynamic_cast<Snake *>(it), !!dynamic_cast<Crawler<8> *>(it));
  if (auto *named = dynamic_cast<Named *>(it))
    printf(", %s", named->name());
  if (auto *swimmer = dynamic_cast<Swimmer *>(it))
    if (auto *flier = dynamic_cast<Flier *>(hide(swimmer)))
      printf(", fins %d, wings %d, legs %d", swimmer->fins(), flier->wings(), flier->legs());
  printf("\n");
}
