// A toolkit in miniature, for ci/demo: 400 widget classes behind two interfaces.

#include <cstdio>
#include <memory>
#include <typeinfo>
#include <utility>
#include <vector>

struct Widget {
  virtual ~Widget() = default;
  virtual int width() const = 0;
  virtual int height() const = 0;
  virtual int baseline() const { return height(); }
  virtual bool visible() const { return true; }
  virtual void resize(int) {}
  virtual void print() const { std::puts(typeid(*this).name()); }
};

struct Clickable {
  virtual ~Clickable() = default;
  virtual int click() = 0;
};

template <int N> struct Label : Widget {
  int width() const override { return N + padding; }
  int height() const override { return N % 7 + 1; }
  void resize(int by) override { padding += by; }
  int padding = 0;
};

template <int N> struct Button : Label<N>, Clickable {
  bool visible() const override { return N % 3; }
  int click() override { return ++clicks * N; }
  int clicks = 0;
};

using Widgets = std::vector<std::unique_ptr<Widget>>;

template <int N> void add(Widgets &widgets) {
  widgets.emplace_back(new Label<N>);
  widgets.emplace_back(new Button<N>);
}

int main() {
  Widgets widgets;
  [&]<int... N>(std::integer_sequence<int, N...>) {
    (add<N>(widgets), ...);
  }(std::make_integer_sequence<int, 200>());

  long area = 0, clicks = 0;
  for (auto &widget : widgets) {
    widget->resize(2);
    if (widget->visible())
      area += widget->width() * widget->height();
    if (auto *button = dynamic_cast<Clickable *>(widget.get()))
      clicks += button->click();
  }
  std::printf("%zu widgets, area %ld, clicks %ld\n", widgets.size(), area, clicks);
}
