#include "compat/capture/declarations.h"

#include <algorithm>
#include <array>

#include "base/choice.h"
#include "workload/costs/compute_model.h"
#include "workload/read_options.h"

namespace rankcast::recording {
namespace {

NumberType number_type_at(const Config& kernel, std::string_view key) {
  return static_cast<NumberType>(choose(kernel.at(key).text(), number_type_names, kernel.place));
}

Kernel read_one_launch(const Config& kernel) {
  const auto side = [&](std::string_view key) { return kernel.at(key).integer(0, max_gemm_side); };
  const std::string& kind = kernel.at("kind").text();
  const Config* traffic = kernel.find("bytes");
  const Bytes bytes(traffic != nullptr ? traffic->integer(0, max_traffic.count()) : 0);
  if (kind == "gemm") {
    return {.kind = Kernel::Kind::gemm,
            .gemm = {side("m"), side("n"), side("k"), side("batch"),
                     number_type_at(kernel, "input"), number_type_at(kernel, "output")},
            .bytes = bytes};
  }
  if (kind == "attention") {
    return attention_kernel({.batch = side("batch"),
                             .heads = side("heads"),
                             .kv_heads = side("kv_heads"),
                             .queries = side("queries"),
                             .keys = side("keys"),
                             .key_size = side("key_size"),
                             .value_size = side("value_size"),
                             .visible_keys = kernel.at("visible_keys").number(0, max_gemm_side),
                             .type = number_type_at(kernel, "input")},
                            kernel.at("backward").boolean());
  }
  if (const Config* flops = kernel.find("flops")) {
    // Fused attention is the one kind that is stated by its FLOPs.
    return {.kind = Kernel::Kind::attention, .flops = flops->number(0, max_flops), .bytes = bytes};
  }
  return {.kind = kind == "host_copy" ? Kernel::Kind::host_copy : Kernel::Kind::memory,
          .bytes = bytes};
}

}  // namespace

std::uint32_t ProcessGroup::position_of(Rank rank) const {
  return std::ranges::find(members, rank) - members.begin();
}

OperatorCost read_operator(const Config& declaration) {
  OperatorCost cost{.name = declaration.at("name").text(), .doubt = declaration.at("doubt").text()};
  for (const Config& kernel : declaration.at("kernels").items()) {
    cost.kernels.push_back(read_one_launch(kernel));
    cost.kernels.back().count = static_cast<std::int32_t>(kernel.at("count").integer(1, 1 << 24));
    if (const Config* speed = kernel.find("speed")) {
      cost.kernels.back().speed = speed->number(min_kernel_speed, max_kernel_speed);
    }
  }
  return cost;
}

ProcessGroup read_process_group(const Config& declaration, std::uint32_t ranks) {
  ProcessGroup group{.name = declaration.at("name").text()};
  group.ordinal = declaration.at("ordinal").integer(0, max_ranks);
  for (const Config& member : declaration.at("members").items()) {
    group.members.emplace_back(member.integer(0, ranks - 1));
  }
  return group;
}

CallLabel read_label(const Config& declaration) {
  return {static_cast<std::uint32_t>(declaration.at("group").integer(0, max_ranks)),
          parse_collective(declaration.at("kind").text()),
          static_cast<std::uint32_t>(declaration.at("position").integer(0, max_ranks)),
          declaration.at("place").text()};
}

}  // namespace rankcast::recording
