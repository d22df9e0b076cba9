#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "plan/layout.h"
#include "rankcast/lang.h"

namespace rankcast::lang {

/// Where a program's chunks lie in the plan's buffers.
///
/// Scratch areas are laid end to end, once for each instance. Input and output are cut into units,
/// and each unit holds its chunks of instance 0, then those of instance 1, and so on. The unit is
/// the largest that keeps the program's meaning, since a step has to be split where units meet.
class Memory {
 public:
  /// Refuses a step that names a rank or chunk that does not exist.
  Memory(const PlanProgram& program, Collective collective);

  [[nodiscard]] bool contains(ChunkAddress at, std::int32_t size = 1) const;
  [[nodiscard]] plan::Location locate(ChunkAddress at, std::int32_t instance) const;
  /// How many chunks from `at` on lie side by side in the plan's buffer.
  [[nodiscard]] std::int32_t contiguous_from(ChunkAddress at) const;
  [[nodiscard]] std::int32_t instances() const { return instances_; }
  /// Of all instances.
  [[nodiscard]] std::int32_t scratch_chunks(std::int32_t rank) const;

  /// Numbers the chunks of one instance. An input and an output that are one place share a number.
  [[nodiscard]] std::size_t cell(ChunkAddress at) const;
  [[nodiscard]] std::size_t cells() const { return first_cell_.back(); }

 private:
  struct Area {
    std::int64_t start = 0;
    std::int64_t size = 0;
  };

  void lay_out_scratch(const PlanProgram& program);
  [[nodiscard]] plan::Location unreplicated(ChunkAddress at) const;

  plan::Layout layout_;
  std::int32_t chunks_;
  std::int32_t instances_;
  std::int32_t unit_ = 1;
  std::vector<std::map<std::int32_t, Area>> areas_;  ///< By rank and buffer.
  std::vector<std::int64_t> scratch_;                ///< By rank, of one instance.
  std::vector<std::size_t> first_cell_{0};           ///< By rank, with one more at the end.
};

}  // namespace rankcast::lang
