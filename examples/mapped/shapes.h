// A list of shapes in shared memory. The objects refer to each other by offsets.
#pragma once

// Boost 1.74's numeric_cast is ill-formed in Clang 20 and later. Its clocks need only this much.
#define BOOST_NUMERIC_CONVERSION_CAST_25OCT2001_HPP
namespace boost {
template <class To, class From> constexpr To numeric_cast(From value) { return To(value); }
} // namespace boost

#include <boost/interprocess/managed_shared_memory.hpp>
#include <boost/interprocess/offset_ptr.hpp>
#include <boost/interprocess/sync/interprocess_semaphore.hpp>
#include <relvt/mapped.h>

namespace ipc = boost::interprocess;

namespace shapes {

struct Shape {
  virtual int area() const = 0;
  ipc::offset_ptr<Shape> next;
};

// Each has a key function, so a program that links shapes.cpp has its vtable.
struct Square : Shape {
  explicit Square(int side) : side(side) {}
  int area() const override;
  int side;
};

struct Box : Shape {
  Box(int width, int height) : width(width), height(height) {}
  int area() const override;
  int width, height;
};

struct Scene {
  relvt::schema_id schema = relvt::schema();
  ipc::offset_ptr<Shape> first;
  ipc::interprocess_semaphore done{0};
};

} // namespace shapes
