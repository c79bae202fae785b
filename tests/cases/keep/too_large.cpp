// Offset-to-top would not fit in 32 bits. The object is never made.
struct Huge {
  virtual int first() { return 1; }
  char bytes[sizeof(void *) == 8 ? 3ul << 30 : 1];
};
struct Small {
  virtual int second() { return 2; }
};
struct Both : Huge, Small {};

int main(int count, char **) { SHOW(hide<Small>(count > 1 ? new Both : new Small)->second()); }
