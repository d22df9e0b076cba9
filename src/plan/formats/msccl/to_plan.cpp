#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/channel.h"
#include "plan/formats/msccl/document.h"
#include "plan/proof/faults.h"
#include "plan/steps.h"

namespace rankcast::msccl {
namespace {

using plan::FaultKind;

/// MSCCL's maxBytes when a file gives none.
constexpr Bytes default_window = mebibytes(128);

/// By step number: the position of the step that releases a waiter for it. A block publishes its
/// number only after a real step with hasdep, and a waiter takes any number from its own up. A nop
/// without a dependency does not advance the number.
std::vector<std::int32_t> releases_of(const Block& block) {
  std::vector<std::int32_t> releases;
  std::size_t number = 0;
  for (std::size_t position = 0; position < block.steps.size(); ++position) {
    const Instruction& step = block.steps[position];
    if (step.type != Type::nop && step.publishes) {
      releases.resize(number + 1, static_cast<std::int32_t>(position));
    }
    number += step.type != Type::nop || step.awaited_block >= 0 ? 1 : 0;
  }
  return releases;
}

plan::Step step_of(const Instruction& instruction, const Block& block) {
  if (instruction.type == Type::nop) {
    return {};
  }
  const TypeTraits& traits = traits_of(instruction.type);
  const std::uint32_t channel = pinned_channel(std::max(0, block.channel), block.route);
  const auto at = [](plan::Location location) {
    return plan::local(location.buffer, location.offset);
  };
  plan::Move move{.chunks = instruction.count, .detached = instruction.detached};
  move.sources.reserve(
      traits.reads_source && (traits.receives || instruction.type == Type::re) ? 2 : 1);
  move.destinations.reserve(traits.writes_destination && traits.sends ? 2 : 1);
  if (traits.receives) {
    move.sources.push_back(plan::connection(block.receive, channel));
  }
  if (traits.reads_source) {
    move.sources.push_back(at(instruction.source));
  }
  if (instruction.type == Type::re) {
    move.sources.push_back(at(instruction.destination));
  }
  if (traits.writes_destination) {
    move.destinations.push_back(at(instruction.destination));
  }
  if (traits.sends) {
    move.destinations.push_back(plan::connection(block.send, channel));
  }
  if (instruction.fused) {
    move.fixed_bytes = Bytes();
  }
  return {std::move(move)};
}

class RoleReader {
 public:
  RoleReader(const Document& document, std::int32_t rank, plan::Faults& faults)
      : gpu_(document.gpus[rank]), gpus_(std::ssize(document.gpus)), rank_(rank), faults_(faults) {}

  plan::Role read() {
    plan::Role role{.scratch_chunks = static_cast<std::uint32_t>(gpu_.scratch_chunks)};
    for (const Block& block : gpu_.blocks) {
      if (!by_id_.try_emplace(block.id, Known{&block, releases_of(block)}).second) {
        faults_.add(FaultKind::structure,
                    fmt::format("gpu {} has two tbs with the id {}", rank_, block.id));
      }
    }
    role.lanes.resize(by_id_.empty() ? 0 : by_id_.rbegin()->first + 1);
    for (const auto& [id, known] : by_id_) {
      role.lanes[id] = read_lane(*known.block);
    }
    return role;
  }

 private:
  struct Known {
    const Block* block;
    std::vector<std::int32_t> releases;
  };

  [[nodiscard]] std::string name_of(const Block& block, std::size_t position) const {
    return fmt::format("gpu {} tb {} step {} ({})", rank_, block.id, position,
                       traits_of(block.steps[position].type).name);
  }

  plan::Lane read_lane(const Block& block) {
    for (const std::int32_t peer : {block.send, block.receive}) {
      if (peer < -1 || peer >= gpus_ || peer == rank_) {
        faults_.add(FaultKind::structure,
                    fmt::format("gpu {} tb {} has the peer {}, which is {}", rank_, block.id, peer,
                                peer == rank_ ? "itself" : "no gpu"));
      }
    }
    plan::Lane lane;
    lane.steps.reserve(block.steps.size());
    for (const Instruction& instruction : block.steps) {
      const std::size_t position = lane.steps.size();
      const TypeTraits& traits = traits_of(instruction.type);
      if ((traits.sends && block.send < 0) || (traits.receives && block.receive < 0)) {
        faults_.add(FaultKind::structure,
                    fmt::format("{}: its tb has no {} peer", name_of(block, position),
                                traits.sends && block.send < 0 ? "send" : "recv"));
      }
      if (instruction.type != Type::nop && instruction.count < 1) {
        faults_.add(FaultKind::structure,
                    fmt::format("{}: cnt is {}", name_of(block, position), instruction.count));
      }
      plan::Step& step = lane.steps.emplace_back(step_of(instruction, block));
      if (instruction.awaited_block >= 0) {
        step.after.push_back({instruction.awaited_block, release_of(block, position)});
      }
    }
    return lane;
  }

  /// A dependency on a step that does not exist is left for the verifier to report.
  std::int32_t release_of(const Block& block, std::size_t position) {
    const std::int32_t number = block.steps[position].awaited_step;
    const auto found = by_id_.find(block.steps[position].awaited_block);
    if (found == by_id_.end() || number < 0 || number >= std::ssize(found->second.block->steps)) {
      return number;
    }
    if (number >= std::ssize(found->second.releases)) {
      faults_.add(FaultKind::deadlock,
                  fmt::format("{} waits for {}, which is never published: neither it nor a later "
                              "step has hasdep=\"1\"",
                              name_of(block, position), name_of(*found->second.block, number)));
      return number;
    }
    return found->second.releases[number];
  }

  const Gpu& gpu_;
  std::int64_t gpus_;
  std::int32_t rank_;
  plan::Faults& faults_;
  std::map<std::int32_t, Known> by_id_;
};

/// Returns whether any copy was needed. They run in a lane of their own, before all others.
bool add_initial_copies(const Gpu& gpu, std::uint32_t rank, const plan::Plan& plan,
                        plan::Role& role) {
  const plan::Layout layout(
      plan, plan.collective == Collective::custom ? Collective::all_gather : plan.collective, true);
  plan::Lane copies;
  for (const InitialCopy& copy : gpu.copies) {
    if (plan.out_of_place || layout.storage(rank, {plan::Buffer::input, copy.input}).offset !=
                                 layout.storage(rank, {plan::Buffer::output, copy.output}).offset) {
      copies.steps.push_back(plan::copy(plan::input(copy.input), plan::output(copy.output)));
    }
  }
  if (copies.steps.empty()) {
    return false;
  }
  for (plan::Lane& lane : role.lanes) {
    if (!lane.steps.empty()) {
      lane.steps[0].after.push_back({std::ssize(role.lanes), std::ssize(copies.steps) - 1});
    }
  }
  role.lanes.push_back(std::move(copies));
  return true;
}

void set_placement(const Document& document, plan::Plan& plan) {
  const auto has_both = [](const Gpu& gpu) {
    return gpu.input_chunks > 0 && gpu.output_chunks > 0;
  };
  const bool states_any = document.in_place || document.out_of_place;
  plan.in_place = states_any ? document.in_place.value_or(false)
                             : !std::ranges::all_of(document.gpus, has_both);
  plan.out_of_place = document.out_of_place.value_or(false) || !plan.in_place;
}

void set_window(const Document& document, plan::PlanFile& file) {
  file.plan.least_bytes = document.least_bytes.value_or(Bytes());
  const Bytes most = document.most_bytes.value_or(Bytes());
  if (most > Bytes() && most < unlimited_window) {
    // MSCCL excludes maxBytes. RCCL, whose files have outofplace, includes it.
    file.plan.most_bytes = document.out_of_place ? most : most - Bytes(1);
  }
  file.loader_most_bytes = document.most_bytes ? file.plan.most_bytes : default_window;
  if (file.plan.least_bytes > file.plan.most_bytes) {
    file.warnings.push_back(fmt::format("{}: no size lies between minBytes {} and maxBytes {}",
                                        document.path, file.plan.least_bytes.count(),
                                        most.count()));
  }
}

}  // namespace

plan::PlanFile to_plan(const Document& document) {
  plan::PlanFile file{.format = "MSCCL XML",
                      .states_collective = document.collective.has_value(),
                      .timing = document.timing,
                      .faults = document.faults,
                      .warnings = document.warnings};
  plan::Plan& plan = file.plan;
  plan.name = document.name;
  plan.source = document.path;
  plan.collective = document.collective.value_or(Collective::custom);
  plan.members = document.gpus.size();
  plan.protocol = document.protocol;
  plan.messaging = messaging_of(document.protocol);
  std::int32_t chunks = document.chunks;
  for (const Gpu& gpu : document.gpus) {
    chunks = document.chunks > 0 ? chunks : std::max({chunks, gpu.input_chunks, gpu.output_chunks});
  }
  plan.chunks = chunks;
  set_placement(document, plan);
  set_window(document, file);

  plan::Faults faults;
  if (chunks == 0) {
    faults.add(FaultKind::structure, "nchunksperloop, i_chunks and o_chunks are all 0 or absent");
  }
  bool copies_first = false;
  for (std::uint32_t rank = 0; rank < plan.members; ++rank) {
    plan.role_of.push_back(rank);
    plan::Role& role = plan.roles.emplace_back(RoleReader(document, rank, faults).read());
    copies_first |= add_initial_copies(document.gpus[rank], rank, plan, role);
  }
  if (copies_first) {
    file.warnings.push_back(
        document.path + ": its <copy> elements are carried out here, but MSCCL and RCCL skip them");
  }
  if (file.faults.empty()) {
    file.faults = faults.list();
  }
  return file;
}

}  // namespace rankcast::msccl
