#include "workload/formats/json/doubts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "base/text.h"

namespace rankcast::trace_json {
namespace {

struct DoubtText {
  std::string_view noun;
  std::string_view cause;
  std::string_view effect;
};

/// By NodeDoubts::Kind.
constexpr std::array<DoubtText, 7> doubt_texts{{
    {"compute node", "work to do and a ComputeTime of 0",
     "0 counts as a recorded time; write null for a modelled one"},
    {"transfer", "a size and a time of 0",
     "--replay charges that time; write null for a simulated one"},
    {"compute node", "a 0 in M, N, K or Batch", "such a product has no work to model"},
    {"compute node", "no kernels, or a kernel with no work",
     "give a gemm its M, N and K, another kernel its FLOPs or Bytes, and each a Count above 0"},
    {"collective", "only zeros off the diagonal of CommSizeOut", "no data is moved"},
    {"collective", "an empty CommGroups",
     "that is read as one group of all ranks; list the groups, or leave the key out"},
    {"Marker", "a ComputeTime", "a Marker takes no time; make it a Compute node to charge that"},
}};

bool is_empty_product(const Gemm& gemm) {
  return gemm.m == 0 || gemm.n == 0 || gemm.k == 0 || gemm.batch == 0;
}

bool is_empty_kernel(const Kernel& kernel) {
  if (kernel.count == 0) {
    return true;
  }
  if (kernel.kind == Kernel::Kind::gemm) {
    return is_empty_product(kernel.gemm);
  }
  // A memory kernel that states nothing stands for a launch. Only a gemm's shape is timed.
  return kernel.flops == 0 && kernel.bytes == Bytes() &&
         (kernel.kind != Kernel::Kind::memory || kernel.gemm != Gemm());
}

/// A group of one member has nothing to exchange, so its matrix is beyond doubt.
bool is_empty_exchange(const PairSizes& matrix) {
  const auto members =
      static_cast<std::size_t>(std::llround(std::sqrt(static_cast<double>(matrix.bytes.size()))));
  for (std::size_t i = 0; i < matrix.bytes.size(); ++i) {
    if (matrix.bytes[i] != Bytes() && i % (members + 1) != 0) {
      return false;
    }
  }
  return members > 1;
}

/// Whether any rank or group has a time for which `is_doubtful` holds.
template <typename Test>
bool has_time(const NodeSpec& spec, const Test& is_doubtful) {
  return is_doubtful(spec.node.recorded) ||
         (spec.variations && (std::ranges::any_of(spec.variations->time_by_rank, is_doubtful) ||
                              std::ranges::any_of(spec.variations->time_by_group, is_doubtful)));
}

bool states_work(const NodeSpec& spec) {
  const Node& node = spec.node;
  const bool varies = spec.variations && (!spec.variations->flops_by_rank.empty() ||
                                          !spec.variations->bytes_by_group.empty());
  return varies || node.flops > 0 || node.bytes > Bytes() || node.kernels ||
         (node.gemm && !is_empty_product(*node.gemm));
}

}  // namespace

void NodeDoubts::inspect(const NodeSpec& spec, const JsonValue& value) {
  const Node& node = spec.node;
  if (node.kind == NodeKind::marker) {
    if (has_time(spec, [](Time time) { return time > Time(); })) {
      note(Kind::timed_marker, value);
    }
    return;
  }
  if (states_work(spec) && has_time(spec, [](Time time) { return time == Time(); })) {
    note(node.kind == NodeKind::compute ? Kind::zero_compute_time : Kind::zero_transfer_time,
         value);
  }
  if (node.gemm && !node.flops && is_empty_product(*node.gemm)) {
    note(Kind::empty_product, value);
  }
  if (node.kernels &&
      (node.kernels->empty() || std::ranges::any_of(*node.kernels, is_empty_kernel))) {
    note(Kind::empty_kernel, value);
  }
  if (node.pair_sizes && is_empty_exchange(*node.pair_sizes) &&
      (!spec.variations || std::ranges::all_of(spec.variations->pairs_by_group, [](auto& matrix) {
        return is_empty_exchange(*matrix);
      }))) {
    note(Kind::empty_exchange, value);
  }
}

void NodeDoubts::note(Kind kind, const JsonValue& value) {
  if (Tally& tally = tallies_[static_cast<std::size_t>(kind)]; tally.nodes++ == 0) {
    tally.first_place = value.place();
  }
}

void NodeDoubts::report(Warnings& warnings) const {
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    if (const auto& [nodes, first_place] = tallies_[i]; nodes > 0) {
      const DoubtText& text = doubt_texts[i];
      warnings.add(fmt::format("{} with {} (first at {}): {}", counted(nodes, text.noun),
                               text.cause, first_place, text.effect));
    }
  }
}

}  // namespace rankcast::trace_json
