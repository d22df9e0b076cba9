#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "rankcast/plans.h"

// The compiler behind the Python package rankcast.lang. A program says where chunks go, as if its
// steps ran one at a time; the compiled plan has the same result in every schedule.

namespace rankcast {

namespace lang {
struct Compiled;
}

struct ChunkAddress {
  std::int32_t rank = 0;
  std::int32_t buffer = 0;  ///< 0 is the input and 1 the output. Each higher one is a scratch area.
  std::int32_t index = 0;
};

/// Copies `size` chunks, or adds them to those at the destination.
struct ProgramStep {
  ChunkAddress source;
  ChunkAddress destination;
  std::int32_t size = 1;
  bool reduces = false;
  // -1 leaves the choice to the compiler.
  std::int32_t send_block = -1;
  std::int32_t receive_block = -1;
  std::int32_t channel = -1;
  std::uint32_t line = 0;  ///< Index into PlanProgram::lines.
};

struct PlanProgram {
  std::string name;
  std::string collective = "custom";  ///< A name that MSCCL does not know counts as custom.
  std::int32_t ranks = 0;
  std::int32_t chunks = 0;  ///< In the larger of input and output.
  bool in_place = false;
  std::string protocol = "Simple";
  std::int32_t instances = 1;  ///< Copies that each move their share of the data.
  bool manual_blocks = false;  ///< Otherwise the steps' thread blocks are ignored.
  bool fuse = true;
  bool hoist_waits = false;  ///< A run of local sums waits for all its terms first.
  /// Places for messages, such as "ring.py:12". The first stands for the whole program.
  std::vector<std::string> lines{"program"};
  std::vector<ProgramStep> steps;
};

/// What a plan leaves in some chunks. Value n is what the n-th chunk held at the start; the values
/// after those are the entries of `sums`; -1 is anything else.
struct TracedChunks {
  std::vector<std::int64_t> values;
  std::vector<std::array<std::int64_t, 2>> sums;
};

class CompiledProgram {
 public:
  /// Compiles and proves. A step that cannot be compiled is an Error; an incorrect plan is not.
  explicit CompiledProgram(const PlanProgram& program);

  /// Each starts with a line of the program. Empty if the plan is correct.
  [[nodiscard]] const std::vector<std::string>& faults() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const;

  // These throw an Error of the kind wrong_input if there are faults.
  [[nodiscard]] PlanHandle plan() const;
  [[nodiscard]] std::string xml() const;
  /// Runs the compiled plan on symbolic data, to test a postcondition that it does not know.
  [[nodiscard]] TracedChunks trace(std::int32_t instance,
                                   const std::vector<ChunkAddress>& chunks) const;

 private:
  [[nodiscard]] const lang::Compiled& correct() const;

  std::shared_ptr<const lang::Compiled> compiled_;
};

}  // namespace rankcast
