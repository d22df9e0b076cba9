#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/collective.h"
#include "base/units.h"

namespace rankcast::text_workload {

enum class Strategy : std::uint8_t {
  data,
  model,
  micro,
  inference,
  data_model,
  model_data,
  transformer,
  recomputing_transformer,
  dlrm,
  dlrm_enhanced,
  customized,
};

/// The forward, input-gradient or weight-gradient columns of a row.
struct Phase {
  /// The suffixes _EP and _DP_EP of a collective.
  enum class Scope : std::uint8_t { usual, experts, expert_replicas };

  Time compute;
  std::vector<Collective> collectives;  ///< Run in turn.
  Scope scope = Scope::usual;
  Bytes bytes;
};

struct Layer {
  std::string name;
  Phase forward;
  Phase input_gradient;
  Phase weight_gradient;
  Time update;  ///< Passes after each of its collectives.
  Strategy strategy = Strategy::data;
};

/// A file as it is written.
struct LayerTable {
  std::string header_place;
  Strategy strategy = Strategy::data;
  bool from_simai = false;  ///< So an all-gather's size is the gathered total.
  bool forward_only = false;

  std::optional<std::int64_t> model_parallel;
  std::optional<std::int64_t> ranks;
  std::int64_t expert_parallel = 1;
  std::int64_t stages = 1;
  std::int64_t chunks = 1;
  std::int64_t micro_batches = 1;
  std::optional<Bytes> pipeline_message;
  std::optional<std::int64_t> last_bottom_layer;
  std::set<std::int64_t> checkpoints;
  std::set<std::int64_t> recompute_before;

  std::vector<Layer> layers;
};

std::optional<Strategy> find_strategy(std::string_view name);
LayerTable parse_layer_table(const std::string& path, std::string_view content);

}  // namespace rankcast::text_workload
