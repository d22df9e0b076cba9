#include "workload/formats/text/passes.h"

#include <iterator>

namespace rankcast::text_workload {
namespace {

std::string label_of(const Layer& layer, Phase Layer::* column) {
  if (column == &Layer::forward) {
    return layer.name + " forward";
  }
  return layer.name + (column == &Layer::input_gradient ? " input gradient" : " weight gradient");
}

bool is_transformer(Strategy strategy) {
  return strategy == Strategy::transformer || strategy == Strategy::recomputing_transformer;
}

}  // namespace

const Layer& PassWriter::layer_at(std::int64_t row) const {
  return table_.layers[static_cast<std::size_t>(row)];
}

const Audience* PassWriter::audience_of(const Layer& layer, Column column) const {
  if (const Phase::Scope scope = (layer.*column).scope; scope != Phase::Scope::usual) {
    return scope == Phase::Scope::experts ? &audiences_.experts : &audiences_.expert_replicas;
  }
  const bool weights = column == &Layer::weight_gradient;
  switch (layer.strategy) {
    case Strategy::data:
    case Strategy::micro:
      return weights ? &audiences_.everyone : nullptr;
    case Strategy::model:
    case Strategy::inference:
      return weights ? nullptr : &audiences_.everyone;
    case Strategy::dlrm:
    case Strategy::dlrm_enhanced:
      return weights ? &audiences_.everyone : &audiences_.embeddings;
    case Strategy::model_data:
      return weights ? &audiences_.first_axis : &audiences_.other_axes;
    default:
      return weights ? &audiences_.other_axes : &audiences_.first_axis;
  }
}

void PassWriter::compute(const Layer& layer, Column column) {
  if (const Time time = (layer.*column).compute; time > Time()) {
    chain_.then({.name = label_of(layer, column), .recorded = time});
  }
}

std::optional<std::uint32_t> PassWriter::communicate(const Layer& layer, Column column) {
  const Phase& phase = layer.*column;
  if (phase.collectives.empty() || phase.bytes == Bytes()) {
    return std::nullopt;
  }
  const Audience* audience = audience_of(layer, column);
  if (audience == nullptr) {
    ignored_.insert(layer.name);
  }
  if (audience == nullptr || audience->size == 1) {
    return std::nullopt;
  }
  Chain::Nodes after = chain_.tail();
  for (const Collective collective : phase.collectives) {
    const bool is_total = table_.from_simai && collective == Collective::all_gather;
    const Bytes shard(divide_rounding_up(phase.bytes.count(), audience->size));
    after = {chain_.add({.name = label_of(layer, column),
                         .kind = NodeKind::collective,
                         .bytes = is_total ? shard : phase.bytes,
                         .collective = collective,
                         .slot = audience->slot,
                         .dimensions = audience->dimensions},
                        after)};
  }
  if (layer.update > Time()) {
    // It holds up what needs the result, and leaves the GPU free.
    return chain_.add({.name = layer.name + " update", .on_cpu = true, .recorded = layer.update},
                      after);
  }
  return after.front();
}

void PassWriter::wait_for(std::optional<std::uint32_t> node) {
  if (node) {
    chain_.join(*node);
  }
}

void PassWriter::forward(Rows rows) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    compute(layer_at(row), &Layer::forward);
    if (const auto end = communicate(layer_at(row), &Layer::forward)) {
      chain_.continue_after({*end});
    }
  }
}

void PassWriter::backward(Rows rows) {
  for (std::int64_t row = rows.end - 1; row >= rows.begin; --row) {
    const Layer& layer = layer_at(row);
    if (table_.recompute_before.contains(row)) {
      forward({*std::prev(table_.checkpoints.upper_bound(row)), row});
    }
    compute(layer, &Layer::input_gradient);
    const bool has_consumer = row > 0 || is_transformer(table_.strategy);
    const auto input = has_consumer ? communicate(layer, &Layer::input_gradient) : std::nullopt;
    compute(layer, &Layer::weight_gradient);
    communicate(layer, &Layer::weight_gradient);
    wait_for(input);
  }
}

/// The embeddings' all-to-all overlaps the bottom layers.
void PassWriter::run_dlrm_forward() {
  Chain::Nodes exchanges;
  for (std::int64_t row = 0; row < std::ssize(table_.layers); ++row) {
    compute(layer_at(row), &Layer::forward);
    if (const auto end = communicate(layer_at(row), &Layer::forward)) {
      exchanges.push_back(*end);
    }
    for (; row >= *table_.last_bottom_layer && !exchanges.empty(); exchanges.pop_back()) {
      chain_.join(exchanges.back());
    }
  }
}

/// Weight gradients come first, so that their collectives start as early as they can.
void PassWriter::run_data_parallel_backward() {
  for (std::int64_t row = std::ssize(table_.layers) - 1; row >= 0; --row) {
    const Layer& layer = layer_at(row);
    compute(layer, &Layer::weight_gradient);
    communicate(layer, &Layer::weight_gradient);
    if (row == 0) {
      break;
    }
    compute(layer, &Layer::input_gradient);
    wait_for(communicate(layer, &Layer::input_gradient));
    if (row - 1 == table_.last_bottom_layer) {
      communicate(layer_at(0), &Layer::input_gradient);
    }
  }
}

void PassWriter::run_all() {
  const Rows all{0, std::ssize(table_.layers)};
  if (table_.strategy == Strategy::micro) {
    for (const Layer& layer : table_.layers) {
      communicate(layer, &Layer::weight_gradient);
    }
    return;
  }
  if (table_.last_bottom_layer) {
    run_dlrm_forward();
  } else {
    forward(all);
  }
  if (table_.last_bottom_layer || table_.strategy == Strategy::data) {
    run_data_parallel_backward();
  } else if (!table_.forward_only) {
    backward(all);
  }
}

}  // namespace rankcast::text_workload
