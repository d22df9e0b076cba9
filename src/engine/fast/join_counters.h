#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "engine/fast/compiled_program.h"

namespace rankcast::engine {

/// One rank program's counts of unfinished dependencies.
struct JoinCounters {
  std::uint32_t* first = nullptr;
  std::uint32_t stride = 1;

  std::uint32_t& operator[](std::uint32_t join) const { return first[std::size_t{join} * stride]; }
};

/// Rank programs that share a program tend to be near the same node, so their counters for one join
/// lie side by side. A separate array for each rank program would cost a cache line and a page for
/// each.
class JoinCounterStore {
 public:
  /// The counters last as long as the store.
  JoinCounters add_rank_program(const CompiledProgram& program) {
    constexpr std::uint32_t most_rank_programs_in_a_block = 1024;
    if (program.join_counts.empty()) {
      return {};
    }
    Block& block = open_blocks_[&program];
    if (block.used == block.width) {
      block.width = std::clamp(2 * block.width, 1U, most_rank_programs_in_a_block);
      block.used = 0;
      std::vector<std::uint32_t>& counters = storage_.emplace_back();
      counters.reserve(program.join_counts.size() * block.width);
      for (const std::uint32_t count : program.join_counts) {
        counters.insert(counters.end(), block.width, count);
      }
      block.counters = counters.data();
    }
    return {block.counters + block.used++, block.width};
  }

 private:
  struct Block {
    std::uint32_t* counters = nullptr;
    std::uint32_t width = 0;
    std::uint32_t used = 0;
  };

  std::map<const CompiledProgram*, Block> open_blocks_;
  std::deque<std::vector<std::uint32_t>> storage_;
};

}  // namespace rankcast::engine
