// Calls the shapes that a running writer has put into the shared memory NAME. It constructs none.

#include "shapes.h"
#include <cstdio>

int main(int count, char **arguments) {
  if (count != 2)
    return std::fputs("usage: reader NAME\n", stderr), 2;
  ipc::managed_shared_memory memory(ipc::open_only, arguments[1]);
  shapes::Scene *scene = memory.find<shapes::Scene>("scene").first;
  if (auto status = relvt::check_schema(scene->schema); status != relvt::schema_status::ok)
    return std::fprintf(stderr, "%s: %s\n", arguments[1], relvt::describe(status)), 1;
  for (shapes::Shape *shape = scene->first.get(); shape; shape = shape->next.get())
    std::printf("%s of area %d\n", dynamic_cast<shapes::Box *>(shape) ? "box" : "square",
                shape->area());
  scene->done.post();
}
