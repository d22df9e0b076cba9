#include "base/refinement.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <unordered_map>
#include <utility>

namespace rankcast {

/// Hopcroft's method. Each class in turn splits those that read it. The largest part of a split
/// class need not take a turn again, since what it would tell follows from the other parts.
class Refinement::Splitter {
 public:
  explicit Splitter(const Refinement& graph) : vertices_(graph.size()), order_(graph.size()) {
    sort_by_colour(graph.colours_);
    index_readers(graph.edges_);
  }

  std::vector<std::uint32_t> twins() {
    while (!turns_.empty()) {
      const Range source = classes_[turns_.back()];
      turns_.pop_back();
      split_readers_of(source);
    }
    std::vector<std::uint32_t> lowest(classes_.size(), nobody);
    std::vector<std::uint32_t> twins(vertices_.size());
    for (std::uint32_t vertex = 0; vertex < vertices_.size(); ++vertex) {
      std::uint32_t& twin = lowest[vertices_[vertex].in_class];
      twins[vertex] = twin = std::min(twin, vertex);
    }
    return twins;
  }

 private:
  static constexpr std::uint32_t nobody = 0xffff'ffff;

  struct Vertex {
    std::uint32_t in_class = 0;
    std::uint32_t place = 0;  ///< In order_.
    std::uint32_t reads = 0;  ///< Of the present source, under the present label.
  };
  /// A class's part of order_. The last `marked` of it read the present source.
  struct Range {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    std::uint32_t marked = 0;
  };
  struct Reader {
    std::uint32_t vertex = 0;
    std::uint32_t label = 0;
  };

  void sort_by_colour(const std::vector<std::uint64_t>& colours) {
    std::unordered_map<std::uint64_t, std::uint32_t> class_of;
    for (std::size_t vertex = 0; vertex < colours.size(); ++vertex) {
      const auto [entry, is_new] = class_of.try_emplace(colours[vertex], classes_.size());
      if (is_new) {
        classes_.emplace_back();
        turns_.push_back(entry->second);
      }
      vertices_[vertex].in_class = entry->second;
      ++classes_[entry->second].end;
    }
    std::uint32_t total = 0;
    for (Range& range : classes_) {
      range.first = total;
      total += std::exchange(range.end, total);
    }
    for (std::uint32_t vertex = 0; vertex < vertices_.size(); ++vertex) {
      put(vertex, classes_[vertices_[vertex].in_class].end++);
    }
  }

  void index_readers(const std::vector<Edge>& edges) {
    first_reader_.assign(vertices_.size() + 1, 0);
    std::uint32_t labels = 0;
    for (const Edge& edge : edges) {
      ++first_reader_[edge.source];
      labels = std::max(labels, edge.label + 1);
    }
    std::partial_sum(first_reader_.begin(), first_reader_.end(), first_reader_.begin());
    readers_.resize(edges.size());
    for (const Edge& edge : edges) {
      readers_[--first_reader_[edge.source]] = {edge.reader, edge.label};
    }
    by_label_.resize(labels);
  }

  void put(std::uint32_t vertex, std::uint32_t place) {
    order_[place] = vertex;
    vertices_[vertex].place = place;
  }

  void split_readers_of(Range source) {
    for (std::uint32_t place = source.first; place < source.end; ++place) {
      const std::uint32_t vertex = order_[place];
      for (std::size_t edge = first_reader_[vertex]; edge < first_reader_[vertex + 1]; ++edge) {
        const auto [reader, label] = readers_[edge];
        if (by_label_[label].empty()) {
          labels_.push_back(label);
        }
        by_label_[label].push_back(reader);
      }
    }
    for (const std::uint32_t label : labels_) {
      for (const std::uint32_t reader : by_label_[label]) {
        mark(reader);
      }
      by_label_[label].clear();
      for (const std::uint32_t marked : marked_classes_) {
        split(marked);
      }
      marked_classes_.clear();
    }
    labels_.clear();
  }

  void mark(std::uint32_t index) {
    Vertex& vertex = vertices_[index];
    Range& range = classes_[vertex.in_class];
    if (range.end - range.first == 1 || vertex.reads++ > 0) {
      return;
    }
    if (range.marked++ == 0) {
      marked_classes_.push_back(vertex.in_class);
    }
    put(order_[range.end - range.marked], vertex.place);
    put(index, range.end - range.marked);
  }

  /// Cuts the class into parts with equal numbers of reads.
  void find_parts(Range whole) {
    const std::uint32_t first_marked = whole.end - whole.marked;
    const auto marked = std::span(order_).subspan(first_marked, whole.marked);
    const auto reads = [&](std::uint32_t vertex) { return vertices_[vertex].reads; };
    if (!std::ranges::is_sorted(marked, {}, reads)) {
      std::ranges::sort(marked, {}, reads);
    }
    parts_.assign(first_marked > whole.first ? 1 : 0, {whole.first, first_marked});
    std::uint32_t part_reads = 0;
    for (std::uint32_t place = first_marked; place < whole.end; ++place) {
      Vertex& vertex = vertices_[order_[place]];
      if (vertex.reads != part_reads) {
        parts_.push_back({place, place});
      }
      ++parts_.back().end;
      part_reads = std::exchange(vertex.reads, 0);
      vertex.place = place;
    }
  }

  void split(std::uint32_t index) {
    find_parts(classes_[index]);
    const Range largest =
        std::ranges::max(parts_, {}, [](const Range& part) { return part.end - part.first; });
    classes_[index] = largest;
    for (const Range& part : parts_) {
      if (part.first == largest.first) {
        continue;
      }
      turns_.push_back(static_cast<std::uint32_t>(classes_.size()));
      classes_.push_back(part);
      for (std::uint32_t place = part.first; place < part.end; ++place) {
        vertices_[order_[place]].in_class = turns_.back();
      }
    }
  }

  std::vector<Vertex> vertices_;
  std::vector<std::uint32_t> order_;  ///< The vertices, class by class.
  std::vector<Range> classes_;
  std::vector<std::size_t> first_reader_;  ///< By source, and one more.
  std::vector<Reader> readers_;
  std::vector<std::uint32_t> turns_;  ///< The classes that have yet to split their readers.

  std::vector<std::vector<std::uint32_t>> by_label_;  ///< The readers of the present source.
  std::vector<std::uint32_t> labels_;
  std::vector<std::uint32_t> marked_classes_;
  std::vector<Range> parts_;
};

std::vector<std::uint32_t> Refinement::twins() && {
  Splitter splitter{Refinement(std::move(*this))};  // Frees the graph before the work begins.
  return splitter.twins();
}

}  // namespace rankcast
