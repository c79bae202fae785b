// Two files give a base with no vptr different bases, on which the answer of a cast depends.
struct Mark {
  int value = 5;
};
struct Payload : Mark {};
struct Root {
  virtual void anchor() {}
};
struct Leaf : Root, Payload {};

int main() { SHOW(dynamic_cast<Mark *>(hide<Root>(new Leaf))->value); }

//--- lto other.cpp
struct Stamp {};
struct Payload : Stamp {};
struct Unused : Payload {
  virtual void anchor() {}
};
