// It constructs nothing, and cannot write to what it reads.
#include "zoo.h"
#include <cstdio>
#include <sys/mman.h>
#include <typeinfo>

int (Animal::*volatile member)() const = &Animal::age;

[[gnu::noinline]] void show(const Animal *animal) {
  printf("%d legs", animal->legs());
  printf(", %s, %d, %d", typeid(*animal).name(), animal->age(), (animal->*member)());
  if (const Named *volatile named = dynamic_cast<const Named *>(animal))
    printf(", %s, %d, %d", named->name(), dynamic_cast<const void *>(named) == animal,
           dynamic_cast<const Dog *>(named) == animal);
  puts("");
}

int main() {
  setbuf(stdout, nullptr);
  auto *file = static_cast<const File *>(mmap(nullptr, sizeof(File), PROT_READ, MAP_SHARED, 0, 0));
  if (auto status = relvt::check_schema(file->schema); status != relvt::schema_status::ok)
    return puts(relvt::describe(status)), 0;
  const Animal *volatile animals[] = {&file->bird, &file->dog};
  for (const Animal *animal : animals)
    show(animal);
}
