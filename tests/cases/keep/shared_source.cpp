// A library and its client each have the text of one class, so even a source file is not private.
//
// flags: -fvisibility=hidden
struct Port {
  virtual int open() = 0;
  virtual int send(int) = 0;
};
namespace {
struct Echo : Port {
  int open() override { return 1; }
  int send(int byte) override { return byte; }
};
struct Timer {
  virtual int ticks() { return 3; }
};
} // namespace

EXPORT long connect() { return hide(new Timer)->ticks() ? reinterpret_cast<long>(new Echo) : 0; }

//--- client client.cpp
struct Port {
  virtual int open() = 0;
  virtual int send(int) = 0;
};
long connect();

int main() { SHOW(reinterpret_cast<Port *>(connect())->send(9)); }
