// The answers of this cast across differ from table to table, so each table holds its own.
//
// show: tables
// show: code to_named
struct Shape {
  virtual void anchor() {}
};
struct Named {
  virtual void name() {}
};
struct Square : Shape, Named {};
struct Blob : Shape {};
struct Wide : Shape {
  long sides[2];
};
struct Circle : Wide, Named {};

PROBE Named *to_named(Shape &shape) { return dynamic_cast<Named *>(&shape); }

int main() {
  Shape *all[] = {new Square, new Blob, new Circle};
  for (Shape *shape : all) {
    Named *named = to_named(*hide(shape));
    SHOW(named ? (char *)named - (char *)shape : -1);
  }
}
