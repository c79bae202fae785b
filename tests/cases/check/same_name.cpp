// Two files each define a Node, and the linker keeps one vtable for both.
struct Node {
  virtual int weight() { return 1; }
};

long other();
int main() { SHOW(hide(new Node)->weight() + (other() != 0)); }

//--- lto other.cpp
struct Node {
  virtual int depth(int) { return 2; }
};

long other() { return hide(new Node)->depth(0); }
