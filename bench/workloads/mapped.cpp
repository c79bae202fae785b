// Writes objects of three classes to a file, or maps that file and calls each.
//
//   WRITER defined:  mapped FILE COUNT
//   otherwise:       mapped FILE      prints the sum, the microseconds to open, and private kB
//
// With PATCH, the build is stock: the reader must store a vptr in every object before any call.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <new>
#include <sys/mman.h>
#include <unistd.h>
#ifndef PATCH
#include <relvt/mapped.h>
#endif

struct Shape {
  virtual long area() const = 0;
  int kind, size;
};
struct Square : Shape {
  long area() const override;
};
struct Strip : Shape {
  long area() const override;
};
struct Dot : Shape {
  long area() const override;
};
long Square::area() const { return size * size; }
long Strip::area() const { return size; }
long Dot::area() const { return 1; }

struct Header {
#ifndef PATCH
  relvt::schema_id schema = relvt::schema();
#endif
  size_t count;
};

#if defined(WRITER) || defined(PATCH)
static Shape *make(void *place, int kind) {
  return kind == 0 ? new (place) Square : kind == 1 ? new (place) Strip : (Shape *)new (place) Dot;
}
#endif

#ifdef WRITER

int main(int, char **arguments) {
  FILE *file = fopen(arguments[1], "wb");
  Header header{.count = strtoul(arguments[2], nullptr, 10)};
  fwrite(&header, sizeof header, 1, file);
  for (size_t index = 0; index < header.count; ++index) {
    alignas(Shape) char bytes[sizeof(Shape)];
    Shape *shape = make(bytes, index % 3);
    shape->kind = index % 3, shape->size = index % 100;
    fwrite(bytes, sizeof bytes, 1, file);
  }
  return fclose(file);
}

#else

static long copiedKilobytes(const void *mapping) {
  FILE *maps = fopen("/proc/self/smaps", "r");
  char line[512];
  while (fgets(line, sizeof line, maps) && strtoull(line, nullptr, 16) != (size_t)mapping) {
  }
  long copied = -1;
  while (fgets(line, sizeof line, maps) && sscanf(line, "Anonymous: %ld", &copied) != 1) {
  }
  return copied;
}

int main(int, char **arguments) {
  const auto start = std::chrono::steady_clock::now();
  const int file = open(arguments[1], O_RDONLY);
  const size_t bytes = lseek(file, 0, SEEK_END);
#ifdef PATCH
  auto *header = (Header *)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  auto *shapes = (Shape *)(header + 1);
  alignas(Shape) char models[3][sizeof(Shape)];
  for (int kind = 0; kind < 3; ++kind)
    make(models[kind], kind);
  for (size_t index = 0; index < header->count; ++index)
    memcpy((void *)&shapes[index], models[shapes[index].kind], sizeof(void *));
#else
  auto *header = (const Header *)mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  auto *shapes = (const Shape *)(header + 1);
  if (relvt::check_schema(header->schema) != relvt::schema_status::ok)
    return 1;
#endif
  const std::chrono::duration<double, std::micro> opened = std::chrono::steady_clock::now() - start;
  long sum = 0;
  for (size_t index = 0; index < header->count; ++index)
    sum += shapes[index].area();
  printf("%ld %f %ld\n", sum, opened.count(), copiedKilobytes(header));
}

#endif
