#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "plan/lang/compile.h"
#include "plan/proof/control_flow.h"

namespace rankcast::lang {
namespace {

using Value = std::int64_t;
constexpr Value unknown_value = -1;

/// Runs one schedule of a plan. It has no race, so that one speaks for all.
class Tracer {
 public:
  Tracer(const plan::Plan& plan, Value first_sum)
      : control_(plan),
        layout_(plan, plan.collective, plan.in_place),
        first_sum_(first_sum),
        sent_(control_.flat().steps.size()) {
    for (std::uint32_t rank = 0; rank < plan.members; ++rank) {
      const std::vector<Value> whole(plan.chunks, unknown_value);
      buffers_.push_back(
          {whole, whole, std::vector<Value>(plan.role(rank).scratch_chunks, unknown_value)});
    }
  }

  std::span<Value> from(std::uint32_t rank, plan::Location at) {
    const auto [buffer, offset] = layout_.storage(rank, at);
    return std::span(buffers_[rank][static_cast<int>(buffer)]).subspan(offset);
  }

  std::vector<std::array<Value, 2>> run() {
    for (const std::uint32_t index : control_.order()) {
      if (control_.flat().steps[index].kind == plan::StepKind::move) {
        run_move(index);
      }
    }
    return std::move(sums_);
  }

 private:
  Value sum(Value a, Value b) {
    if (a == unknown_value || b == unknown_value) {
      return unknown_value;
    }
    sums_.push_back({a, b});
    return first_sum_ + std::ssize(sums_) - 1;
  }

  void run_move(std::uint32_t index) {
    const plan::FlatStep& step = control_.flat().steps[index];
    std::vector<Value> result;
    for (const plan::Address& source : control_.flat().sources(step)) {
      const std::span<Value> term =
          source.place == plan::Place::connection
              ? std::span(sent_[control_.links().sender_of(source)])
              : from(source.peer, {source.buffer, source.offset}).first(step.amount);
      if (result.empty()) {
        result.assign(term.begin(), term.end());
      } else {
        std::ranges::transform(result, term, result.begin(),
                               [&](Value a, Value b) { return sum(a, b); });
      }
    }
    for (const plan::Address& to : control_.flat().destinations(step)) {
      if (to.place == plan::Place::connection) {
        sent_[index] = result;
      } else {
        std::ranges::copy(result, from(to.peer, {to.buffer, to.offset}).begin());
      }
    }
  }

  plan::ControlFlow control_;
  plan::Layout layout_;
  Value first_sum_;
  std::vector<std::array<std::vector<Value>, 3>> buffers_;  ///< By rank and plan::Buffer.
  std::vector<std::vector<Value>> sent_;                    ///< By step.
  std::vector<std::array<Value, 2>> sums_;
};

}  // namespace

TracedChunks trace(const Compiled& compiled, std::int32_t instance,
                   const std::vector<ChunkAddress>& chunks) {
  Tracer tracer(compiled.plan, std::ssize(chunks));
  const auto value_at = [&](ChunkAddress at) -> Value& {
    if (instance < 0 || instance >= compiled.memory.instances() || !compiled.memory.contains(at)) {
      refuse(compiled.plan.name,
             fmt::format("instance {} has no chunk {} in buffer {} of rank {}", instance, at.index,
                         at.buffer, at.rank),
             "give the buffers the sizes that the collective's name implies");
    }
    return tracer.from(at.rank, compiled.memory.locate(at, instance))[0];
  };
  for (Value value = 0; value < std::ssize(chunks); ++value) {
    value_at(chunks[value]) = value;
  }
  TracedChunks traced{.sums = tracer.run()};
  for (const ChunkAddress at : chunks) {
    traced.values.push_back(value_at(at));
  }
  return traced;
}

}  // namespace rankcast::lang
