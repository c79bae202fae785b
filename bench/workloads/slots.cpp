// Two vtables with 8 slots each, or 16 with -DWIDE, and a cold call of every slot. Never run.

#define EIGHT(EACH, N)                                                                             \
  EACH(N##0) EACH(N##1) EACH(N##2) EACH(N##3) EACH(N##4) EACH(N##5) EACH(N##6) EACH(N##7)
#ifdef WIDE
#define SLOTS(EACH) EIGHT(EACH, 1) EIGHT(EACH, 2)
#else
#define SLOTS(EACH) EIGHT(EACH, 1)
#endif

#define DEFINE(N)                                                                                  \
  virtual int method##N() { return N; }
#define OVERRIDE(N)                                                                                \
  int method##N() override { return state + N; }
#define CALL(N) sum += object->method##N();

struct Base {
  SLOTS(DEFINE)
};

struct Derived : Base {
  SLOTS(OVERRIDE)
  int state = 0;
};

Base *volatile object;

int main(int argc, char **) {
  object = argc > 1 ? new Base : new Derived;
  int sum = 0;
  SLOTS(CALL)
  return sum;
}
