#include "plan/builtin/block_choice.h"

#include <algorithm>
#include <vector>

#include "plan/instances.h"
#include "plan/loops.h"
#include "plan/steps.h"
#include "plan/structure.h"

namespace rankcast::collectives {
namespace {

/// RCCL takes 64, and an export may give a lane's sends and receives a block each.
constexpr std::uint32_t most_blocks = 32;

/// What the member in the middle of a plan sends.
struct Sample {
  Bytes message;
  std::int64_t sending_lanes = 0;
  bool passes_on = false;  ///< Most of its receives are part of a send.
  std::int64_t steps = 1;  ///< Of its longest lane.
};

Sample sample_of(const plan::Plan& plan, Bytes whole_buffer) {
  const std::uint32_t member = plan.members / 2;
  Sample sample;
  std::int64_t messages = 0;
  std::int64_t chunks = 0;
  std::int64_t fused_less_plain = 0;
  std::vector<std::int64_t> indices;
  for (const plan::Lane& lane : plan.role(member).lanes) {
    bool sends = false;
    visit_steps(lane, member, [&](const plan::Step& step, const plan::Scope& scope) {
      const auto* move = std::get_if<plan::Move>(&step.action);
      const auto is_far = [](const plan::Operand& end) { return end.place != plan::Place::local; };
      if (move != nullptr && (std::ranges::any_of(move->sources, is_far) ||
                              std::ranges::any_of(move->destinations, is_far))) {
        ++messages;
        chunks += move->chunks.evaluate(scope);
        const bool sends_here = std::ranges::any_of(move->destinations, is_far);
        sends = sends || sends_here;
        if (std::ranges::any_of(move->sources, is_far)) {
          fused_less_plain += sends_here ? 1 : -1;
        }
      }
    });
    sample.sending_lanes += sends ? 1 : 0;
    sample.steps = std::max(sample.steps, count_steps(lane.steps, member, indices, false));
  }
  sample.passes_on = fused_less_plain > 0;
  sample.message = whole_buffer / plan.chunks * (chunks / std::max<std::int64_t>(messages, 1));
  return sample;
}

/// The time of one step that sends the sample's message and receives another.
Time step_time(const plan::BlockModel& model, plan::Protocol protocol, std::uint32_t instances,
               const GroupTopology& topology, const Sample& sample) {
  const auto work_of = [&](const plan::Step& step) {
    return model.work(std::get<plan::Move>(step.action), sample.message, false);
  };
  const plan::Operand peer = plan::connection(0);
  const plan::BlockWork send = sample.passes_on
                                   ? work_of(plan::receive_send(peer, plan::output(0), peer))
                                   : model.send_work(sample.message);
  const Time receive = work_of(plan::receive(peer, plan::output(0))).total();
  const Bytes wire = plan::wire_bytes(protocol, sample.message);
  const bool leaves_node = topology.layout.node_sizes.size() > 1;
  const plan::Pace pace = model.message(sample.message, send, leaves_node ? instances : 0);
  const Time on_links =
      std::max(transfer_time(wire * (topology.nodes.meshes.empty() ? sample.sending_lanes : 1),
                             topology.nodes.bandwidth),
               transfer_time(wire, topology.nodes.routes.nic_bandwidth));
  return model.startup(Time(), Bytes()) / sample.steps + pace.stall +
         std::max(pace.least, on_links) + pace.extra_latency +
         (sample.passes_on ? receive / sample.steps : receive);
}

}  // namespace

BlockChoice best_blocks(const LibraryModel& library, const LibraryFilter& filter,
                        const GroupTopology& topology, const plan::Plan& plan, Bytes whole_buffer) {
  using plan::Protocol;
  constexpr double tolerance = 1.01;
  const std::uint32_t most = most_instances(plan, most_blocks);
  const Sample sample = sample_of(plan, whole_buffer);
  plan::BlockSetup setup = block_setup_of(plan);
  if (!setup.has_connections || setup.uses_switch) {
    const std::int64_t filled = divide_rounding_up(sample.message.count(), kibibytes(8).count());
    return {.instances = static_cast<std::uint32_t>(std::clamp<std::int64_t>(filled, 1, most))};
  }
  BlockChoice best;
  Time least = time_limit;
  for (setup.instances = 1; setup.instances <= most; ++setup.instances) {
    for (const Protocol protocol : {Protocol::simple, Protocol::ll, Protocol::ll128}) {
      setup.protocol = protocol;
      const Time time = step_time({library, topology.nodes.routes, setup}, protocol,
                                  setup.instances, topology, sample);
      if (scaled(time, tolerance) < least && filter.allows(plan.collective, protocol)) {
        least = time;
        best = {protocol, setup.instances};
      }
    }
  }
  return best;
}

}  // namespace rankcast::collectives
