// Another module keeps Shape standard, which this one learns only from the contract. The contract
// also says that no other module has Brush, which converts with no promise.
//
// link: -rdynamic -Wl,--relvt-product=app.relvt
// flags: -fvisibility=hidden
struct Shape {
  virtual int area() { return 1; }
};
struct Brush {
  virtual int width() { return 2; }
};

int main() { SHOW(hide(new Shape)->area() + hide(new Brush)->width()); }

//--- header app.relvt
version = 1
modules = ["linked", "plugin.so"]

[[hierarchy]]
layout = "private"
module = "linked"
roots = ["5Brush"]
classes = ["Brush"]

[[hierarchy]]
layout = "standard"
roots = ["5Shape"]
classes = ["Shape"]
