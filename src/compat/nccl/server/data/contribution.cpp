#include "compat/nccl/server/data/contribution.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "compat/nccl/server/data/arithmetic.h"
#include "plan/execute.h"

namespace rankcast::live {
namespace {

using wire::Function;

constexpr std::array collective_of_function{Collective::all_reduce,     Collective::all_gather,
                                            Collective::reduce_scatter, Collective::alltoall,
                                            Collective::broadcast,      Collective::reduce,
                                            Collective::gather,         Collective::scatter};

NumberType number_type_of(wire::Type type) {
  using enum NumberType;
  constexpr std::array types{int8, int8, int32, int32, int64, int64,
                             fp16, fp32, fp64,  bf16,  fp8,   fp8};
  return types.at(static_cast<std::size_t>(type));
}

/// NCCL runs an average and a scaled sum with the same kernels.
ReduceOperator operator_of(wire::Reduction reduction) {
  using enum ReduceOperator;
  constexpr std::array operators{sum, product, max, min, average, average};
  return operators.at(static_cast<std::size_t>(reduction));
}

bool reduces(Function function) {
  return function == Function::all_reduce || function == Function::reduce ||
         function == Function::reduce_scatter;
}

bool is_rooted(Function function) {
  return function >= Function::broadcast && function <= Function::scatter;
}

/// The executor copies what it is given, so a large call goes through it in windows: the same
/// range of elements from every shard.
class WindowMover {
 public:
  WindowMover(const plan::Plan* plan, std::span<const Contribution> members)
      : plan_(plan),
        members_(members),
        call_(members.front().call),
        ranks_(static_cast<std::uint32_t>(members.size())),
        width_(wire::bytes_of(call_.type)),
        inputs_(ranks_),
        outputs_(ranks_) {
    const wire::Shape widest = shape(call_.root);
    shards_ = std::max(widest.input, widest.output);
    for (const Contribution& member : members) {
      factors_.push_back(factor_of(member));
    }
  }

  void run() {
    // Small windows stay in the cache, but each unrolls the plan, which grows with pairs of ranks.
    const std::size_t window_bytes =
        std::clamp<std::size_t>(std::size_t{ranks_} * ranks_ << 15, 1 << 21, 1 << 28);
    constexpr std::size_t least_elements = 256;
    const std::size_t window = std::max(window_bytes / (ranks_ * shards_ * width_), least_elements);
    for (std::size_t first = 0; first < call_.count; first += window) {
      move(first, std::min(window, call_.count - first));
    }
  }

 private:
  [[nodiscard]] wire::Shape shape(std::uint32_t rank) const {
    return wire::shape_of(call_, ranks_, rank);
  }

  [[nodiscard]] bool averages() const { return call_.reduction == wire::Reduction::average; }

  [[nodiscard]] std::optional<std::uint64_t> factor_of(const Contribution& member) const {
    if (averages() && !is_integer(call_.type)) {
      return reciprocal(call_.type, ranks_);
    }
    if (call_.reduction != wire::Reduction::scaled_sum) {
      return std::nullopt;
    }
    std::uint64_t bits = member.call.factor;
    if (member.factor) {
      std::memcpy(&bits, member.factor.get(), width_);
    }
    return bits;
  }

  void move(std::size_t first, std::size_t elements) {
    const std::size_t size = elements * width_;
    const auto offset = [&](std::size_t shard) { return (shard * call_.count + first) * width_; };
    std::vector<plan::HostBuffers> buffers;
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      const auto [input_shards, output_shards] = shape(rank);
      std::vector<std::byte>& input = inputs_[rank];
      input.resize(input_shards * size);
      outputs_[rank].resize(output_shards * size);
      for (std::size_t shard = 0; shard < input_shards; ++shard) {
        std::memcpy(&input[shard * size], members_[rank].input.get() + offset(shard), size);
      }
      if (factors_[rank]) {
        multiply(call_.type, input.data(), *factors_[rank], input_shards * elements);
      }
      buffers.push_back({input_shards > 0 ? input.data() : nullptr,
                         output_shards > 0 ? outputs_[rank].data() : nullptr});
    }
    execute(buffers, shards_ * elements);
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      std::vector<std::byte>& output = outputs_[rank];
      if (averages() && is_integer(call_.type)) {
        divide(call_.type, output.data(), ranks_, output.size() / width_);
      }
      for (std::size_t shard = 0; shard < shape(rank).output; ++shard) {
        std::memcpy(members_[rank].output.get() + offset(shard), &output[shard * size], size);
      }
    }
  }

  void execute(std::span<const plan::HostBuffers> buffers, std::size_t elements) {
    if (ranks_ == 1) {
      outputs_ = inputs_;
      return;
    }
    const auto reduce = [this](std::byte* sum, const std::byte* term, std::size_t count) {
      combine(call_.type, call_.reduction, sum, term, count);
    };
    plan::execute(*plan_, buffers,
                  {.element_bytes = width_,
                   .elements = elements,
                   .reduce = reduce,
                   .prefer_in_place = overlap_of(call_, ranks_, 0) == Overlap::in_place});
  }

  const plan::Plan* plan_;
  std::span<const Contribution> members_;
  const wire::Call& call_;
  std::uint32_t ranks_;
  std::size_t width_;
  std::size_t shards_ = 1;
  std::vector<std::optional<std::uint64_t>> factors_;
  std::vector<std::vector<std::byte>> inputs_;
  std::vector<std::vector<std::byte>> outputs_;
};

}  // namespace

Node node_of(const wire::Call& call, std::uint32_t ranks) {
  Node node{.name = std::string(wire::name_of(call.function)),
            .kind = call.function == Function::send ? NodeKind::send : NodeKind::receive,
            .bytes = Bytes(wire::bytes_of(call))};
  if (!wire::is_message(call)) {
    node.kind = NodeKind::collective;
    node.collective = collective_of_function.at(static_cast<std::size_t>(call.function));
    node.root = call.root;
    node.element_type = number_type_of(call.type);
    node.reduce_operator = operator_of(call.reduction);
    node.bytes = *node.bytes * wire::shape_of(call, ranks, call.root).input;
  }
  return node;
}

std::string describe(const wire::Call& call) {
  constexpr std::array types{"Int8",    "Uint8",    "Int32",      "Uint32",
                             "Int64",   "Uint64",   "Float16",    "Float32",
                             "Float64", "Bfloat16", "Float8e4m3", "Float8e5m2"};
  constexpr std::array reductions{"ncclSum", "ncclProd", "ncclMax",
                                  "ncclMin", "ncclAvg",  "a PreMulSum"};
  std::string text = fmt::format("{}(count {}, nccl{}", wire::name_of(call.function), call.count,
                                 types.at(static_cast<std::size_t>(call.type)));
  if (reduces(call.function)) {
    text += fmt::format(", {}", reductions.at(static_cast<std::size_t>(call.reduction)));
  }
  if (call.function >= Function::broadcast) {
    text += fmt::format(", {} {}", is_rooted(call.function) ? "root" : "peer", call.root);
  }
  return text + ")";
}

bool agree(const wire::Call& a, const wire::Call& b) {
  return a.function == b.function && a.count == b.count && a.type == b.type &&
         a.reduction == b.reduction && a.root == b.root;
}

Overlap overlap_of(const wire::Call& call, std::uint32_t ranks, std::uint32_t rank) {
  const auto [inputs, outputs] = wire::shape_of(call, ranks, rank);
  const std::uint64_t shard = wire::bytes_of(call);
  const std::uint64_t input = call.input.offset;
  const std::uint64_t output = call.output.offset;
  if (inputs == 0 || outputs == 0 || call.input.allocation != call.output.allocation ||
      input >= output + outputs * shard || output >= input + inputs * shard) {
    return Overlap::none;
  }
  const std::uint64_t own = rank * shard;
  return input + (inputs > outputs ? own : 0) == output + (outputs > inputs ? own : 0)
             ? Overlap::in_place
             : Overlap::illegal;
}

std::string in_place_form(Function function) {
  if (function == Function::all_gather || function == Function::gather) {
    return "sendbuff == recvbuff + rank * count";
  }
  return function == Function::reduce_scatter || function == Function::scatter
             ? "recvbuff == sendbuff + rank * count"
             : "sendbuff == recvbuff";
}

void move_data(const plan::Plan* plan, std::span<const Contribution> members) {
  WindowMover(plan, members).run();
}

}  // namespace rankcast::live
