#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "base/ids.h"
#include "base/units.h"
#include "compat/nccl/protocol/protocol.h"

namespace rankcast::live {

/// Keeps its whole allocation mapped, so that queued work outlives a free or an exit.
using Buffer = std::shared_ptr<std::byte>;

/// The memory that the program's processes share with the simulator.
class Memory {
 public:
  /// A capacity of zero is no limit.
  explicit Memory(Bytes gpu_capacity) : capacity_(gpu_capacity) {}

  /// `gpu` is not valid for pinned host memory.
  std::uint64_t adopt(int descriptor, Bytes size, Rank gpu, pid_t owner);
  void release(std::uint64_t allocation);
  void release_all_of(pid_t owner);

  /// Null if the size is zero.
  [[nodiscard]] Buffer at(wire::Place place, std::uint64_t size) const;
  [[nodiscard]] Rank gpu_of(wire::Place place) const;
  [[nodiscard]] Bytes in_use(Rank gpu) const;
  [[nodiscard]] Bytes total_in_use() const;

 private:
  struct Allocation {
    Buffer base;
    Bytes size;
    Rank gpu;
    pid_t owner = 0;
  };

  Bytes capacity_;
  std::map<std::uint64_t, Allocation> allocations_;
  std::map<Rank, Bytes> in_use_;
  std::uint64_t last_id_ = 0;
};

}  // namespace rankcast::live
