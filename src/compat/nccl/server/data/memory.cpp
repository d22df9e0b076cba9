#include "compat/nccl/server/data/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <utility>

#include "base/unit_text.h"

namespace rankcast::live {

std::uint64_t Memory::adopt(int descriptor, Bytes size, Rank gpu, pid_t owner) {
  if (gpu.valid() && capacity_ > Bytes() && size > capacity_ - in_use(gpu)) {
    wire::reject(wire::Status::out_of_memory,
                 fmt::format("GPU {} has {} free, and {} is asked for", gpu.index(),
                             format_size(capacity_ - in_use(gpu)), format_size(size)));
  }
  void* base = mmap(nullptr, size.count(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (base == MAP_FAILED) {
    wire::reject(wire::Status::out_of_memory, "the simulator cannot map " + format_size(size));
  }
  const auto unmap = [size](std::byte* start) { munmap(start, size.count()); };
  allocations_[++last_id_] = {Buffer(static_cast<std::byte*>(base), unmap), size, gpu, owner};
  in_use_[gpu] += size;
  return last_id_;
}

void Memory::release(std::uint64_t allocation) {
  if (const auto entry = allocations_.extract(allocation)) {
    in_use_[entry.mapped().gpu] -= entry.mapped().size;
  }
}

void Memory::release_all_of(pid_t owner) {
  for (auto next = allocations_.begin(); next != allocations_.end();) {
    if (const auto entry = next++; entry->second.owner == owner) {
      release(entry->first);
    }
  }
}

Buffer Memory::at(wire::Place place, std::uint64_t size) const {
  if (size == 0) {
    return nullptr;
  }
  const auto found = allocations_.find(place.allocation);
  if (found == allocations_.end() ||
      std::cmp_greater(place.offset + size, found->second.size.count())) {
    wire::reject(wire::Status::bad_pointer, "a buffer has been freed, or is too short");
  }
  return {found->second.base, found->second.base.get() + place.offset};
}

Rank Memory::gpu_of(wire::Place place) const {
  const auto found = allocations_.find(place.allocation);
  return found == allocations_.end() ? Rank() : found->second.gpu;
}

Bytes Memory::in_use(Rank gpu) const {
  const auto found = in_use_.find(gpu);
  return found == in_use_.end() ? Bytes() : found->second;
}

Bytes Memory::total_in_use() const {
  Bytes total;
  for (const auto& [gpu, bytes] : in_use_) {
    total += bytes;
  }
  return total;
}

}  // namespace rankcast::live
