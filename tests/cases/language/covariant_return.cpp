// The base's slot leads to a thunk that adjusts the result; the class's own slot does not.
//
// show: tables Leaf
struct Padding {
  long bytes = 7;
  virtual void first() {}
};
struct Node {
  int id = 1;
  virtual Node *self() { return this; }
};
struct Leaf : Padding, Node {
  Leaf *self() override { return this; }
};
struct Twig : Leaf {
  Twig *self() override { return ++id, this; }
};

int main() {
  Leaf *leaves[] = {new Leaf, new Twig};
  for (Leaf *leaf : leaves) {
    SHOW(hide(leaf)->self()->bytes);
    SHOW(hide<Node>(leaf)->self()->id);
  }
}
