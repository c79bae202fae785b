// Without RTTI, a cast to void still reads offset-to-top, and no type_info is made.
//
// flags: -fno-rtti -fno-exceptions
// show: tables Both
// show: symbols _ZTI _ZTS relvt_typeid
struct First {
  virtual int one() { return 1; }
};
struct Second {
  virtual int two() { return 2; }
};
struct Both : First, Second {
  int two() override { return 3; }
};

int main() {
  Both both;
  SHOW(dynamic_cast<void *>(hide<Second>(&both)) == &both);
  SHOW(hide<Second>(&both)->two() + hide(new Second)->two());
}
