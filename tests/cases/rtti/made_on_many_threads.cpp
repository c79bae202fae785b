// Threads that ask for a type_info at the same time all get the same, finished one.
//
// flags: -pthread
// show: tables
#include <pthread.h>
#include <string.h>
#include <typeinfo>

struct Base {
  virtual void anchor() {}
};
struct Derived : Base {};

pthread_barrier_t start;

void *ask(void *object) {
  pthread_barrier_wait(&start);
  const std::type_info &type = typeid(*static_cast<Base *>(object));
  return strcmp(type.name(), "7Derived") ? nullptr : (void *)&type;
}

int main() {
  pthread_t threads[8];
  void *answers[8];
  pthread_barrier_init(&start, nullptr, 8);
  for (pthread_t &thread : threads)
    pthread_create(&thread, nullptr, ask, hide<Base>(new Derived));
  for (int i = 0; i < 8; ++i) {
    pthread_join(threads[i], &answers[i]);
    SHOW(answers[i] && answers[i] == answers[0]);
  }
}
