#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/error.h"
#include "compat/nccl/server/data/contribution.h"
#include "compat/nccl/server/graph.h"

namespace rankcast::live {

/// Finds calls that run at the same time on the same memory, where one of them writes. Between two
/// GPUs that is an Error. On one it is a warning, since benchmarks reuse buffers on purpose.
class Races {
 public:
  Races(const Graph& graph, Warnings& warnings) : graph_(graph), warnings_(warnings) {}

  /// The call uses its buffers from now until its operation ends.
  void claim(const Contribution& part, wire::Shape shape);

 private:
  struct Access {
    OpId operation;
    wire::Function function{};
    bool writes = false;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  void add(std::uint64_t allocation, const Access& access);
  void report(Access first, Access second);

  const Graph& graph_;
  Warnings& warnings_;
  std::map<std::uint64_t, std::vector<Access>> by_allocation_;
};

}  // namespace rankcast::live
