// Virtual-base and vcall offsets stay where code and virtual thunks read them: 8 bytes each, ending
// 16 bytes before the address point.
//
// show: tables Derived
struct Base {
  long shared = 5;
  virtual long get() { return shared; }
};
struct Derived : virtual Base {
  long own = 70;
  long get() override { return own + shared; }
};

int main() {
  Derived derived;
  SHOW(hide(&derived)->shared);
  SHOW(hide<Base>(&derived)->get());
  SHOW(hide(new Base)->get());
}
