#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "engine/event/event.h"

namespace rankcast {

/// A radix heap with 64 buckets for each 6-bit digit of the time. An event sits at the highest
/// digit in which it differs from the last popped time, so none may be pushed before that time.
class EventQueue {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }

  void push(const Event& event) {
    ++size_;
    if (static_cast<std::uint64_t>(event.time.count()) == base_) {
      due_.push_back(event);
    } else {
      place(event);
    }
  }

  /// The queue must not be empty. Earlier events may still be pushed afterwards.
  [[nodiscard]] Time next_time() const {
    return due_.empty() ? buckets_[first_bucket()].earliest : due_.front().time;
  }

  /// Replaces `batch` with all events of the next time.
  void pop_batch(std::vector<Event>& batch);

  /// Some events that are due soon, found by the last pop_batch. Their data is worth prefetching.
  [[nodiscard]] std::span<const Event> soon() const { return {soon_.data(), soon_count_}; }

  /// Empties the queue into `events`, after which any time may be pushed.
  void take_all(std::vector<Event>& events);
  void remove_if(const std::function<bool(const Event&)>& unwanted);

 private:
  static constexpr std::uint32_t digit_bits = 6;
  static constexpr std::uint32_t radix = 1U << digit_bits;
  static constexpr std::uint32_t digits = 11;
  static constexpr std::size_t most_soon = 512;
  static constexpr std::uint32_t block_size = 31;
  static constexpr std::uint32_t no_block = 0xffff'ffff;

  /// Buckets are chains of pooled blocks, so memory follows the number of pending events.
  struct Block {
    std::array<Event, block_size> events;
    std::uint32_t next = no_block;
  };

  struct Bucket {
    Time earliest = Time::max();
    std::uint32_t head = no_block;
    std::uint32_t tail = no_block;
    std::uint32_t tail_size = block_size;  ///< The other blocks are full.
  };

  [[nodiscard]] std::uint32_t first_bucket() const {
    const auto digit = static_cast<std::uint32_t>(std::countr_zero(used_digits_));
    return digit * radix + static_cast<std::uint32_t>(std::countr_zero(used_buckets_[digit]));
  }

  void place(const Event& event) {
    const auto time = static_cast<std::uint64_t>(event.time.count());
    const auto digit =
        static_cast<std::uint32_t>(std::bit_width((time ^ base_) | 1) - 1) / digit_bits;
    const auto value = static_cast<std::uint32_t>(time >> (digit * digit_bits)) % radix;
    Bucket& bucket = buckets_[digit * radix + value];
    if (bucket.tail_size == block_size) [[unlikely]] {
      extend(digit * radix + value);
    }
    bucket.earliest = std::min(bucket.earliest, event.time);
    // An assignment would read the slot first, for its bit fields.
    std::memcpy(&blocks_[bucket.tail].events[bucket.tail_size++], &event, sizeof(Event));
  }

  void extend(std::uint32_t bucket);
  template <typename Visit>
  void empty_first_bucket(const Visit& visit);

  std::vector<Bucket> buckets_ = std::vector<Bucket>(std::size_t{digits} * radix);
  std::vector<Block> blocks_;
  std::vector<Event> due_;  ///< Those of the last popped time, which need no bucket.
  std::array<std::uint64_t, digits> used_buckets_{};
  std::uint32_t used_digits_ = 0;
  std::uint32_t free_block_ = no_block;
  std::uint64_t base_ = 0;
  std::size_t size_ = 0;
  std::vector<Event> soon_ = std::vector<Event>(most_soon);
  std::size_t soon_count_ = 0;
};

}  // namespace rankcast
