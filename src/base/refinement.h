#pragma once

#include <cstdint>
#include <vector>

namespace rankcast {

/// Finds the vertices of a graph that nothing tells apart (colour refinement). Two vertices stay
/// in one class if they have the same colour and, for each label, read equally many vertices of
/// each class. It takes O(edges x log vertices), and uses no hashing, so the classes are exact.
class Refinement {
 public:
  /// Vertices are numbered from 0.
  std::uint32_t add_vertex(std::uint64_t colour) {
    colours_.push_back(colour);
    return size() - 1;
  }
  /// The reader's class depends on the source's, and not the other way round. Labels index a
  /// table, so they should be small. An edge counts as often as it is added.
  void add_edge(std::uint32_t reader, std::uint32_t source, std::uint32_t label) {
    edges_.push_back({reader, source, label});
  }
  /// Each reads the other.
  void join(std::uint32_t a, std::uint32_t b, std::uint32_t label) {
    add_edge(a, b, label);
    add_edge(b, a, label);
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(colours_.size()); }

  /// By vertex, the lowest vertex of its class.
  std::vector<std::uint32_t> twins() &&;

 private:
  struct Edge {
    std::uint32_t reader = 0;
    std::uint32_t source = 0;
    std::uint32_t label = 0;
  };
  class Splitter;

  std::vector<std::uint64_t> colours_;
  std::vector<Edge> edges_;
};

}  // namespace rankcast
