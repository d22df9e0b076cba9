#include "engine/event/event_queue.h"

namespace rankcast {

std::uint32_t EventQueue::new_block() {
  if (free_block_ == no_block) {
    blocks_.emplace_back();
    return static_cast<std::uint32_t>(blocks_.size() - 1);
  }
  const std::uint32_t index = free_block_;
  free_block_ = blocks_[index].next;
  blocks_[index].size = 0;
  blocks_[index].next = no_block;
  return index;
}

template <typename Visit>
void EventQueue::empty_first_bucket(const Visit& visit) {
  const std::uint32_t bucket = first_bucket();
  std::uint64_t& used = used_buckets_[bucket / radix];
  used &= used - 1;
  if (used == 0) {
    used_digits_ &= used_digits_ - 1;
  }
  std::uint32_t block = buckets_[bucket].head;
  buckets_[bucket].head = no_block;
  while (block != no_block) {
    // Visiting may grow blocks_, so each event is copied out and no reference is kept.
    const std::uint32_t size = blocks_[block].size;
    for (std::uint32_t i = 0; i < size; ++i) {
      const Event event = blocks_[block].events[i];
      visit(event);
    }
    const std::uint32_t next = blocks_[block].next;
    blocks_[block].next = free_block_;
    free_block_ = block;
    block = next;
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
