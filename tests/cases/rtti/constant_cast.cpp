// No Bird is ever made, and every Animal is a Fish: neither cast reads anything.
//
// show: code to_bird
// show: code to_fish
struct Animal {
  virtual void anchor() = 0;
};
struct Bird : Animal {};
struct Fish : Animal {
  void anchor() override {}
};

PROBE Bird *to_bird(Animal &animal) { return dynamic_cast<Bird *>(&animal); }
PROBE Fish *to_fish(Animal &animal) { return dynamic_cast<Fish *>(&animal); }

Fish fish;

int main() {
  SHOW(to_bird(*hide(&fish)) == nullptr);
  SHOW(to_fish(*hide(&fish)) == &fish);
}
