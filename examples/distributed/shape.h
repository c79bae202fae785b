#pragma once

struct Shape {
  virtual int area() const = 0;
};

const Shape &shape(int index);
