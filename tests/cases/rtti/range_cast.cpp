// A class's table is followed by those of its subclasses, so a cast down is one range check.
//
// show: tables
// show: code to_bird
// show: symbols _ZTI
struct Animal {
  virtual void anchor() {}
};
struct Bird : Animal {};
struct Fish : Animal {};
struct Owl : Bird {};

PROBE Bird *to_bird(Animal &animal) { return dynamic_cast<Bird *>(&animal); }

int main() {
  Animal *all[] = {new Animal, new Owl, new Fish, new Bird};
  for (Animal *animal : all)
    SHOW(to_bird(*hide(animal)) == animal);
}
