#include "engine/event/event_queue.h"

#include <utility>

namespace rankcast {

void EventQueue::extend(std::uint32_t index) {
  if (free_block_ == no_block) {
    free_block_ = static_cast<std::uint32_t>(blocks_.size());
    blocks_.emplace_back();
  }
  const std::uint32_t added = std::exchange(free_block_, blocks_[free_block_].next);
  Bucket& bucket = buckets_[index];
  (bucket.head == no_block ? bucket.head : blocks_[bucket.tail].next) = added;
  bucket.tail = added;
  bucket.tail_size = 0;
  used_digits_ |= 1U << (index / radix);
  used_buckets_[index / radix] |= std::uint64_t{1} << (index % radix);
}

template <typename Visit>
void EventQueue::empty_first_bucket(const Visit& visit) {
  const std::uint32_t bucket = first_bucket();
  std::uint64_t& used = used_buckets_[bucket / radix];
  used &= used - 1;
  if (used == 0) {
    used_digits_ &= used_digits_ - 1;
  }
  const Bucket emptied = std::exchange(buckets_[bucket], {});
  for (std::uint32_t block = emptied.head; block != no_block;) {
    const bool is_last = block == emptied.tail;
    // Visiting may grow blocks_, so each event is copied out and no reference is kept.
    for (std::uint32_t i = 0; i < (is_last ? emptied.tail_size : block_size); ++i) {
      const Event event = blocks_[block].events[i];
      visit(event);
    }
    const std::uint32_t next = std::exchange(blocks_[block].next, free_block_);
    free_block_ = block;
    block = is_last ? no_block : next;
  }
}

void EventQueue::pop_batch(std::vector<Event>& batch) {
  batch.clear();
  if (!due_.empty()) {
    batch.swap(due_);
    soon_count_ = 0;
    size_ -= batch.size();
    return;
  }
  const Time time = next_time();
  base_ = static_cast<std::uint64_t>(time.count());
  std::size_t later = 0;
  empty_first_bucket([&](const Event& event) {
    if (event.time == time) {
      batch.push_back(event);
    } else {
      place(event);
      soon_[later++ % most_soon] = event;
    }
  });
  // A large bucket will be split again before most of its events are due.
  soon_count_ = later <= most_soon ? later : 0;
  size_ -= batch.size();
}

void EventQueue::take_all(std::vector<Event>& events) {
  events.clear();
  events.swap(due_);
  while (used_digits_ != 0) {
    empty_first_bucket([&](const Event& event) { events.push_back(event); });
  }
  size_ = 0;
  base_ = 0;
}

void EventQueue::remove_if(const std::function<bool(const Event&)>& unwanted) {
  const std::uint64_t base = base_;
  std::vector<Event> events;
  take_all(events);
  base_ = base;
  for (const Event& event : events) {
    if (!unwanted(event)) {
      push(event);
    }
  }
}

}  // namespace rankcast
