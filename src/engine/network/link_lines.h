#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace rankcast {

/// Sorts requests into one line for each link. Order matters only within a line, so a counting
/// sort by link does most of the work.
class LinkLines {
 public:
  /// Requests are numbered from 0 to `count`. Calls serve(link, request) for each, those of one
  /// link in the order of `earlier`, and ties by number.
  template <typename LinkOf, typename Earlier, typename Serve>
  void serve_in_order(std::size_t count, const LinkOf& link_of, const Earlier& earlier,
                      const Serve& serve) {
    for (std::uint32_t request = 0; request < count; ++request) {
      const std::uint32_t link = link_of(request);
      if (link >= tallies_.size()) {
        tallies_.resize(link + 1);
      }
      if (tallies_[link]++ == 0) {
        links_.push_back(link);
      }
    }
    std::uint32_t total = 0;
    for (const std::uint32_t link : links_) {
      total += std::exchange(tallies_[link], total);
    }
    requests_.resize(count);
    for (std::uint32_t request = 0; request < count; ++request) {
      requests_[tallies_[link_of(request)]++] = request;
    }
    std::uint32_t first = 0;
    for (const std::uint32_t link : links_) {
      const std::uint32_t end = std::exchange(tallies_[link], 0);
      const auto line = std::span(requests_).subspan(first, end - first);
      if (!std::is_sorted(line.begin(), line.end(), earlier)) {
        std::stable_sort(line.begin(), line.end(), earlier);
      }
      for (const std::uint32_t request : line) {
        serve(link, request);
      }
      first = end;
    }
    links_.clear();
  }

 private:
  std::vector<std::uint32_t> tallies_;  ///< By link; zero between calls.
  std::vector<std::uint32_t> links_;
  std::vector<std::uint32_t> requests_;
};

}  // namespace rankcast
