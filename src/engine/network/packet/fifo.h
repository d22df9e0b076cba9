#pragma once

#include <cstdint>
#include <memory>
#include <utility>

namespace rankcast::packet {

/// A queue in one ring of memory. Unlike std::deque it allocates nothing while it is empty or in a
/// steady state, and a network has several for each port.
template <typename Item>
class Fifo {
 public:
  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] std::uint32_t size() const { return tail_ - head_; }

  /// Items are numbered as they are pushed, from 0 and modulo 2^32.
  [[nodiscard]] std::uint32_t front_number() const { return head_; }
  [[nodiscard]] std::uint32_t end_number() const { return tail_; }
  [[nodiscard]] bool holds(std::uint32_t number) const { return number - head_ < size(); }
  Item& operator[](std::uint32_t number) { return items_[number & (capacity_ - 1)]; }
  const Item& operator[](std::uint32_t number) const { return items_[number & (capacity_ - 1)]; }

  Item& front() { return (*this)[head_]; }
  [[nodiscard]] const Item& front() const { return (*this)[head_]; }
  Item& back() { return (*this)[tail_ - 1]; }

  /// Returns a new last item, for the caller to overwrite.
  Item& extend() {
    if (size() == capacity_) [[unlikely]] {
      grow();
    }
    return (*this)[tail_++];
  }
  void push(const Item& item) { extend() = item; }
  /// For a queue that is sorted by the items' `time`.
  void insert_by_time(const Item& item) {
    push(item);
    for (std::uint32_t at = tail_ - 1; at != head_ && item.time < (*this)[at - 1].time; --at) {
      std::swap((*this)[at], (*this)[at - 1]);
    }
  }
  /// The result lasts until the next push.
  Item& pop() { return (*this)[head_++]; }
  Item pop_back() { return (*this)[--tail_]; }
  /// Also starts the numbers again, which keeps a queue that is often empty in the cache.
  void clear() { restart_at(0); }
  void restart_at(std::uint32_t number) { head_ = tail_ = number; }

 private:
  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would cost each port 16 bytes more for each queue.
  using Items = Item[];

  [[gnu::noinline]] void grow() {
    const std::uint32_t larger = capacity_ == 0 ? 2 : 2 * capacity_;
    auto moved = std::make_unique<Items>(larger);
    for (std::uint32_t number = head_; number != tail_; ++number) {
      moved[number & (larger - 1)] = (*this)[number];
    }
    items_ = std::move(moved);
    capacity_ = larger;
  }

  std::unique_ptr<Items> items_;
  std::uint32_t capacity_ = 0;
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
};

}  // namespace rankcast::packet
