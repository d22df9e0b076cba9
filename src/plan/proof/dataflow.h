#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/memory_map.h"
#include "plan/proof/step_relations.h"
#include "plan/proof/values.h"

namespace rankcast::plan {

/// Two accesses to a cell, one of them a write, that the plan must keep in this order.
struct Conflict {
  std::uint32_t earlier = 0;
  std::uint32_t later = 0;
  std::uint32_t cell = 0;
  /// When the earlier step reads: what it made of the cell, and what the later step writes there.
  Values::Token read = Values::unwritten;
  Values::Token written = Values::unwritten;

  [[nodiscard]] bool earlier_writes() const { return read == Values::unwritten; }
};

/// A step that writes another member's output last.
struct RemoteResult {
  std::uint32_t step = 0;
  std::uint32_t owner = 0;
  std::uint32_t cell = 0;
};

/// Runs one schedule on symbolic data, a cell for each unit of the plan's scale. If every conflict
/// is in a fixed order, every schedule computes the same.
class Dataflow {
 public:
  /// The operands must be in range. Adds the races that no order could mend.
  Dataflow(const StepRelations& links, const MemoryMap& map, std::span<const std::uint32_t> order,
           Faults& faults);

  /// Those that the order within a lane, or a direct dependency, does not settle.
  [[nodiscard]] const std::vector<Conflict>& conflicts() const { return conflicts_; }
  /// Each last access to scratch, and the first write there, which stands for that of a later call.
  /// Only of a plan that needs fences.
  [[nodiscard]] std::vector<Conflict> conflicts_between_calls() const;
  [[nodiscard]] Values& values() { return values_; }
  [[nodiscard]] std::vector<RemoteResult> remote_results() const;
  /// A step that writes an input buffer, if any.
  [[nodiscard]] std::optional<std::uint32_t> input_writer() const;

  bool meets(Collective collective, std::uint32_t root);
  /// Names the first wrong output chunk, and counts them.
  std::optional<std::string> explain(Collective collective, std::uint32_t root);

 private:
  struct Cell {
    Values::Token token = Values::unwritten;
    std::uint32_t writer = nobody;
    std::uint32_t last_read = nobody;  ///< Index into reads_.
  };
  struct Read {
    std::uint32_t step = 0;
    Values::Token made = Values::unwritten;
    std::uint32_t previous = nobody;
  };

  void run_move(std::uint32_t index, Faults& faults);
  void gather(const FlatStep& step, Extent extent);
  void read(std::uint32_t index, std::uint32_t cell, Values::Token made);
  void write(std::uint32_t index, std::uint32_t cell, Values::Token token, Faults& faults);
  void write_packets(std::uint32_t index, std::uint32_t cell, Faults& faults);
  void note(const Conflict& conflict);
  template <typename Visit>
  void for_each_wrong_cell(Collective collective, std::uint32_t root, const Visit& visit);

  const StepRelations& links_;
  const Unrolled& flat_;
  const MemoryMap& map_;
  bool has_ports_;
  Values values_;
  std::vector<Cell> cells_;
  std::vector<bool> holds_packets_;
  std::vector<std::uint32_t> first_writer_;  ///< By cell; empty unless the plan needs fences.
  std::vector<Read> reads_;
  std::vector<Conflict> conflicts_;
  std::vector<Values::Token> results_;  ///< Of the current move, by cell.
  std::vector<Values::Token> sent_;
  std::vector<std::uint32_t> first_sent_;  ///< By step.
};

}  // namespace rankcast::plan
