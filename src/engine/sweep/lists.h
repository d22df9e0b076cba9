#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace rankcast::engine {

/// Many short lists in one block, numbered from 0. They are filled one after another.
template <typename Item>
class Lists {
 public:
  /// Adds to the list that is being filled.
  void add(const Item& item) { items_.push_back(item); }
  void close_list() { ends_.push_back(static_cast<std::uint32_t>(items_.size())); }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(ends_.size() - 1); }
  [[nodiscard]] std::span<const Item> operator[](std::size_t list) const {
    return {items_.data() + ends_[list], items_.data() + ends_[list + 1]};
  }

  /// `for_each_entry` is called twice, and must pass the same lists and items to its argument.
  template <typename ForEachEntry>
  static Lists gather(std::size_t count, const ForEachEntry& for_each_entry) {
    Lists lists;
    std::vector<std::uint32_t>& ends = lists.ends_;
    ends.resize(count + 2);
    for_each_entry([&](std::uint32_t list, const Item&) { ++ends[list + 2]; });
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    lists.items_.resize(ends.back());
    for_each_entry(
        [&](std::uint32_t list, const Item& item) { lists.items_[ends[list + 1]++] = item; });
    ends.pop_back();
    return lists;
  }

 private:
  std::vector<std::uint32_t> ends_{0};
  std::vector<Item> items_;
};

}  // namespace rankcast::engine
