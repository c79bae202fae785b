// Demangles a name, unless its text would be vast. `bridge.rs` declares this function.
//
// A mangled name refers back to its own parts, so its text can double with every few bytes. The
// parsed tree shares those parts too, and so its printed size can be counted in linear time.
#include "sink.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Demangle/ItaniumDemangle.h"
#include "llvm/Support/Allocator.h"

using namespace llvm::itanium_demangle;

namespace {

/// In nodes, each of which prints as a word or so.
constexpr uint64_t largest = 20000;

struct Allocator {
  llvm::BumpPtrAllocator memory;

  void reset() { memory.Reset(); }
  void *allocateNodeArray(size_t count) { return memory.Allocate<Node *>(count); }
  template <class T, class... Arguments> T *makeNode(Arguments &&...arguments) {
    return new (memory.Allocate<T>()) T(std::forward<Arguments>(arguments)...);
  }
};

struct Counter {
  llvm::DenseMap<const Node *, uint64_t> known;

  uint64_t count(const Node *node) {
    // A node that leads back to itself counts as nothing there.
    if (!node || !known.try_emplace(node).second)
      return known.lookup(node);
    uint64_t sum = 1;
    node->visit([&](const auto *typed) {
      if constexpr (std::is_same_v<decltype(typed), const ForwardTemplateReference *>)
        sum += count(typed->Ref);
      else
        typed->match([&](auto... parts) { ((sum += countPart(parts)), ...); });
    });
    return known[node] = std::min(sum, largest);
  }

  template <class Part> uint64_t countPart(Part part) {
    uint64_t sum = 0;
    if constexpr (std::is_convertible_v<Part, const Node *>)
      sum = count(part);
    else if constexpr (std::is_same_v<Part, NodeArray>)
      for (const Node *element : part)
        sum += count(element);
    return sum;
  }
};

} // namespace

extern "C" void relvt_demangle(const char *name, size_t length, Sink sink, void *state) {
  ManglingParser<Allocator> parser(name, name + length);
  if (const Node *tree = parser.parse(); tree && Counter().count(tree) < largest)
    give(sink, state, llvm::demangle(std::string_view(name, length)));
}
