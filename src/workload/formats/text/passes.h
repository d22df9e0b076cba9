#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "workload/chain.h"
#include "workload/formats/text/layer_table.h"

namespace rankcast::text_workload {

/// The ranks that a collective runs over.
struct Audience {
  std::uint32_t slot = 0;
  std::int64_t size = 1;  ///< With one member, the collective is left out.
  std::optional<std::uint32_t> dimensions;
};

struct Audiences {
  Audience everyone;
  Audience embeddings;  ///< Everyone too, so that it overlaps the gradients' all-reduces.
  Audience first_axis;  ///< Adjacent ranks: dimension 0, or the model-parallel group.
  Audience other_axes;
  Audience experts;
  Audience expert_replicas;
};

/// The rows from `begin` up to `end`.
struct Rows {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Adds passes over rows to a chain, in the order in which ASTRA-sim 1.0 runs each strategy.
class PassWriter {
 public:
  PassWriter(const LayerTable& table, const Audiences& audiences, Chain& chain)
      : table_(table), audiences_(audiences), chain_(chain) {}

  /// A whole training pass, without a pipeline.
  void run_all();
  void forward(Rows rows);
  void backward(Rows rows);

  /// Layers with a collective in a column that their strategy does not run.
  [[nodiscard]] const std::set<std::string>& ignored() const { return ignored_; }

 private:
  using Column = Phase Layer::*;

  [[nodiscard]] const Layer& layer_at(std::int64_t row) const;
  [[nodiscard]] const Audience* audience_of(const Layer& layer, Column column) const;
  void compute(const Layer& layer, Column column);
  /// Returns the node that ends the column's communication, if it has any.
  std::optional<std::uint32_t> communicate(const Layer& layer, Column column);
  void wait_for(std::optional<std::uint32_t> node);
  void run_data_parallel_backward();
  void run_dlrm_forward();

  const LayerTable& table_;
  const Audiences& audiences_;
  Chain& chain_;
  std::set<std::string> ignored_;
};

}  // namespace rankcast::text_workload
