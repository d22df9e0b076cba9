#include "plan/proof/later_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>

namespace rankcast::plan {
namespace {

/// Sets of members are handled a word at a time, so that memory stays linear in the plan's size.
constexpr std::uint32_t members_in_word = 64;

/// A bit for each member from `first` on, as far as a word goes.
OrderGraph::Marks marks_from(std::uint32_t first, std::uint32_t members) {
  OrderGraph::Marks marks(members);
  for (std::uint32_t bit = 0; bit < members_in_word && first + bit < members; ++bit) {
    marks[first + bit] = std::uint64_t{1} << bit;
  }
  return marks;
}

bool is_remote_scratch(const Address& address) {
  return address.buffer == Buffer::scratch && address.place != Place::local &&
         address.place != Place::connection;
}

void check_semaphores(const StepRelations& links, Faults& faults) {
  for (const Semaphore& semaphore : links.semaphores()) {
    const std::int64_t given = std::ssize(semaphore.signals);
    if (!semaphore.waits.empty() && given != semaphore.demand) {
      faults.add(FaultKind::unmatched,
                 fmt::format("{} {} in a later call: each call gives its semaphore {} and takes {}",
                             links.flat().describe(semaphore.waits[0]),
                             given > semaphore.demand ? "passes too early" : "hangs", given,
                             semaphore.demand));
    }
  }
}

/// Every second call moves local operands and packets by half of the gpu's own scratch. Plain
/// accesses to a peer, and the plain source of a port, stay where they are.
void check_halves(const Unrolled& flat, Faults& faults) {
  const Plan& plan = *flat.plan;
  for (std::uint32_t index = 0; index < flat.steps.size() && faults.wants(FaultKind::range);
       ++index) {
    const FlatStep& step = flat.steps[index];
    const std::uint32_t own_chunks = plan.role(flat.member_of(step)).scratch_chunks;
    const auto differs = [&](std::uint32_t holder) {
      return plan.role(holder).scratch_chunks != own_chunks;
    };
    for (const Address& address : flat.operands(step)) {
      const bool is_proxied = address.buffer == Buffer::scratch && flat.port_of(step);
      if (!address.packets && (is_remote_scratch(address) || is_proxied)) {
        faults.add(FaultKind::range,
                   fmt::format("in every second call {} stays in the first half of scratch, while "
                               "local steps use the second: use_double_scratch_buffer suits only "
                               "packets",
                               flat.describe(index)));
      } else if (is_remote_scratch(address) && !plan.scratch_bytes &&
                 std::ranges::any_of(flat.holders(address), differs)) {
        faults.add(FaultKind::range,
                   fmt::format("in every second call {} misses its peer's second half of scratch: "
                               "use_double_scratch_buffer needs equal scratch_chunks",
                               flat.describe(index)));
      }
    }
  }
}

/// Requests through one port keep their order from call to call.
bool share_port(const Unrolled& flat, const Conflict& conflict) {
  const FlatStep& earlier = flat.steps[conflict.earlier];
  const FlatStep& later = flat.steps[conflict.later];
  const std::optional<Address> first = flat.port_of(earlier);
  const std::optional<Address> second = flat.port_of(later);
  return first && second && flat.member_of(earlier) == flat.member_of(later) &&
         first->peer == second->peer && first->channel == second->channel;
}

void check_scratch_reuse(const Unrolled& flat, const OrderGraph& graph, const Dataflow& dataflow,
                         const MemoryMap& map, Faults& faults) {
  const Plan& plan = *flat.plan;
  std::vector<Conflict> open = dataflow.conflicts_between_calls();
  std::erase_if(open, [&](const Conflict& conflict) { return share_port(flat, conflict); });
  for (std::uint32_t first = 0; first < plan.members && !open.empty(); first += members_in_word) {
    const OrderGraph::Marks members = marks_from(first, plan.members);
    const OrderGraph::Marks ends = graph.ends_after(members);
    OrderGraph::Starts starts = graph.starts_before(members);
    if (plan.alternates_scratch) {
      starts = graph.starts_before(starts.of_end);  // A whole call lies between two uses.
    }
    std::erase_if(open, [&](const Conflict& conflict) {
      return (ends[conflict.earlier] & starts.of_step[conflict.later]) != 0;
    });
  }
  for (auto next = open.begin(); next != open.end() && faults.wants(FaultKind::race); ++next) {
    faults.add(
        FaultKind::race,
        fmt::format("{} of a later call writes {}, which {} of this call may still {}",
                    flat.describe(next->later), map.describe(next->cell),
                    flat.describe(next->earlier), next->earlier_writes() ? "write" : "read"));
  }
}

void warn_of_early_accesses(const Unrolled& flat, const OrderGraph& graph,
                            std::vector<std::string>& warnings) {
  const std::vector<EarlyAccess> early = early_accesses(flat, graph);
  const auto warn = [&](bool of_scratch, const char* effect) {
    const auto found = std::ranges::find_if(early, [&](const EarlyAccess& access) {
      return (access.address.buffer == Buffer::scratch) == of_scratch;
    });
    if (found != early.end()) {
      warnings.push_back(fmt::format(
          "{} can touch gpu {} {}[{}] before that gpu has begun the call, {}; open with a signal "
          "and a wait",
          flat.describe(found->step), found->owner, letter_of(found->address.buffer),
          found->address.offset, effect));
    }
  };
  warn(false, "while its program still uses the buffer");
  if (!flat.plan->alternates_scratch) {
    warn(true, "so calls of different sizes may overlap there");
  }
}

}  // namespace

std::vector<EarlyAccess> early_accesses(const Unrolled& flat, const OrderGraph& graph) {
  const std::uint32_t members = flat.plan->members;
  std::vector<std::vector<EarlyAccess>> by_owner(members);
  for (std::uint32_t index = 0; index < flat.steps.size(); ++index) {
    const FlatStep& step = flat.steps[index];
    for (const Address& address : flat.operands(step)) {
      for (const std::uint32_t holder : flat.holders(address)) {
        if (holder != flat.member_of(step)) {
          by_owner[holder].push_back({index, address, holder});
        }
      }
    }
    for (const Address& address : flat.destinations(step)) {
      if (address.place == Place::connection) {
        by_owner[address.peer].push_back({index, address, address.peer});
      }
    }
  }
  std::vector<EarlyAccess> early;
  for (std::uint32_t first = 0; first < members; first += members_in_word) {
    const OrderGraph::Marks marks = marks_from(first, members);
    const OrderGraph::Marks started = graph.starts_before(marks).of_step;
    for (std::uint32_t owner = first; owner < members && marks[owner] != 0; ++owner) {
      std::ranges::copy_if(
          by_owner[owner], std::back_inserter(early),
          [&](const EarlyAccess& access) { return (started[access.step] & marks[owner]) == 0; });
    }
  }
  return early;
}

void check_later_calls(const StepRelations& links, const OrderGraph& graph,
                       const Dataflow& dataflow, const MemoryMap& map, Faults& faults,
                       std::vector<std::string>& warnings) {
  const Unrolled& flat = links.flat();
  check_semaphores(links, faults);
  if (flat.plan->alternates_scratch) {
    check_halves(flat, faults);
  }
  if (faults.empty()) {
    check_scratch_reuse(flat, graph, dataflow, map, faults);
  }
  if (faults.empty()) {
    warn_of_early_accesses(flat, graph, warnings);
  }
}

}  // namespace rankcast::plan
