#pragma once

#include <cstdint>
#include <vector>

namespace rankcast {

/// Objects that events name by index. A released object keeps its contents, and so the capacity of
/// its vectors, for the next user to overwrite. acquire() invalidates references.
template <typename Item>
class Pool {
 public:
  std::uint32_t acquire() {
    if (free_.empty()) {
      items_.emplace_back();
      return static_cast<std::uint32_t>(items_.size() - 1);
    }
    const std::uint32_t index = free_.back();
    free_.pop_back();
    return index;
  }

  std::uint32_t add(const Item& item) {
    const std::uint32_t index = acquire();
    items_[index] = item;
    return index;
  }

  void release(std::uint32_t index) { free_.push_back(index); }
  [[nodiscard]] std::size_t in_use() const { return items_.size() - free_.size(); }
  void clear() {
    items_.clear();
    free_.clear();
  }

  Item& operator[](std::uint32_t index) { return items_[index]; }
  const Item& operator[](std::uint32_t index) const { return items_[index]; }

 private:
  std::vector<Item> items_;
  std::vector<std::uint32_t> free_;
};

}  // namespace rankcast
