// The code generator returns this through a first argument that the IR does not show.
//
// flags: -Wno-psabi
// link: -Wl,--relvt-calls=stub
using Doubles = double __attribute__((vector_size(128)));
struct Ones {
  virtual Doubles get() { return Doubles{} + 1; }
};
struct Threes : Ones {
  Doubles get() override { return Doubles{} + 3; }
};

int main() {
  SHOW(hide(new Ones)->get()[15]);
  SHOW(hide<Ones>(new Threes)->get()[15]);
}
