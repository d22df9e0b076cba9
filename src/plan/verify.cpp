#include "plan/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "plan/plan_file.h"
#include "plan/proof/control_flow.h"
#include "plan/proof/hangs.h"
#include "plan/proof/later_calls.h"
#include "plan/proof/races.h"
#include "plan/proof/scales.h"

namespace rankcast::plan {
namespace {

/// In memory and moved; each takes 15 to 40 bytes.
constexpr std::int64_t most_proved_cells = 120'000'000;

std::vector<bool> placements_of(const Plan& plan) {
  return plan.in_place && plan.out_of_place ? std::vector{true, false} : std::vector{plan.in_place};
}

void check_affordable(const Unrolled& flat, const MemoryMap& map) {
  Int128 cells = map.size();
  for (const FlatStep& step : flat.steps) {
    const Extent extent = step.kind == StepKind::move ? flat.extent(step) : Extent{};
    for (const Address& source : flat.sources(step)) {
      cells +=
          Int128{extent.end - extent.begin} * std::max<std::size_t>(1, flat.holders(source).size());
    }
  }
  if (cells > most_proved_cells) {
    refuse(place_of(*flat.plan),
           fmt::format("the plan holds and moves more than {} or parts of them, too many to prove",
                       counted(most_proved_cells, "chunk")),
           "use fewer ranks or chunks, and check the buffer sizes that it declares");
  }
}

/// Whether data can be run through this memory.
bool check_ranges(const Unrolled& flat, const MemoryMap& map, Faults& faults) {
  const Plan& plan = *flat.plan;
  if (map.layout().sharded() && plan.chunks % plan.members != 0) {
    faults.add(FaultKind::structure,
               fmt::format("{} cannot be shared evenly by {}", counted(plan.chunks, "chunk"),
                           counted(plan.members, "gpu")));
    return false;
  }
  const std::vector<std::string> outside = map.operands_out_of_range(3);
  for (const std::string& text : outside) {
    faults.add(FaultKind::range, text);
  }
  if (outside.empty()) {
    check_affordable(flat, map);
  }
  return outside.empty();
}

void prove_data(const ControlFlow& control, RaceFinder& races, Faults& faults, Verdict& verdict) {
  const Unrolled& flat = control.flat();
  const Plan& plan = *flat.plan;
  const std::vector<bool> placements = placements_of(plan);
  for (const bool in_place : placements) {
    const MemoryMap map(flat, Layout(plan, plan.collective, in_place));
    if (!check_ranges(flat, map, faults)) {
      return;
    }
    Faults found;
    Dataflow dataflow(control.links(), map, control.order(), found);
    races.check(dataflow, map, found, verdict.warnings);
    if (const std::optional<std::string> wrong = dataflow.explain(plan.collective, plan.root)) {
      found.add(FaultKind::postcondition, *wrong);
    }
    for (const Fault& fault : found.list()) {
      faults.add(fault.kind, (in_place ? "in place, " : "out of place, ") + fault.text);
    }
    if (const auto writer = in_place ? std::nullopt : dataflow.input_writer()) {
      verdict.warnings.push_back(
          fmt::format("out of place, {} overwrites the caller's input", flat.describe(*writer)));
    }
    // Scratch is the same in both placements.
    if (plan.needs_fences && in_place == placements.back() && faults.empty() &&
        verdict.later_calls.empty()) {
      Faults later;
      check_later_calls(control.links(), races.graph(MemoryModel::sequential), dataflow, map, later,
                        verdict.warnings);
      verdict.later_calls = later.list();
    }
  }
  verdict.searched_steps += races.searched();
}

void prove_at(const Plan& plan, Scale scale, Faults& faults, Verdict& verdict) {
  const ControlFlow control(plan, scale, faults);
  verdict.steps = verdict.steps != 0 ? verdict.steps : control.flat().steps.size();
  if (!faults.empty()) {
    return;
  }
  RaceFinder races(control.links(), control.order());
  if (!races.waits_take_turns() && !check_contests(control.links(), faults)) {
    verdict.warnings.emplace_back(
        "thread blocks compete for semaphores in too many orders to try them all, so a deadlock is "
        "not ruled out");
  }
  if (!faults.empty()) {
    return;
  }
  if (plan.has_addresses) {
    prove_data(control, races, faults, verdict);
  }
  if (!verdict.hang && !control.fits_connections()) {
    verdict.hang = check_depth(control.links(), faults);
  }
}

/// Faults that need several passes of a pipeline get their size.
void record_faults(const Plan& plan, Scale scale, std::vector<Fault> faults, Verdict& verdict) {
  const std::int64_t passes = scale.chunk / scale.ticks;
  const Bytes pass(scale.bytes * plan.chunks);
  if (const std::optional<std::int64_t> slots = scratch_slots(plan, Bytes(scale.bytes));
      slots && passes > *slots) {
    verdict.wrap = WrapFault{pass * *slots, faults[0]};
    return;
  }
  for (Fault& fault : faults) {
    fault.text =
        passes > 0 ? fmt::format("at {}, {}", format_size(pass * passes), fault.text) : fault.text;
  }
  verdict.faults = std::move(faults);
}

/// The roots, or 0 alone for a collective without one, at which the postcondition holds.
std::vector<std::uint32_t> roots_that_hold(const ControlFlow& control, Collective collective) {
  const Unrolled& flat = control.flat();
  std::vector<std::uint32_t> roots(has_root(collective) ? flat.plan->members : 1);
  std::iota(roots.begin(), roots.end(), 0);
  for (const bool in_place : placements_of(*flat.plan)) {
    const MemoryMap map(flat, Layout(*flat.plan, collective, in_place));
    Faults ignored;
    if (!check_ranges(flat, map, ignored)) {
      return {};
    }
    Dataflow dataflow(control.links(), map, control.order(), ignored);
    std::erase_if(roots, [&](std::uint32_t root) { return !dataflow.meets(collective, root); });
  }
  return roots;
}

/// Runs `work`, and turns a step that cannot even be unrolled into a fault.
template <typename Work>
void catching_structure(Faults& faults, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::wrong_input) {
      throw;
    }
    faults.add(FaultKind::structure, error.what());
  }
}

}  // namespace

std::string_view name_of(FaultKind kind) {
  constexpr std::string_view names[] = {"structure", "range",         "unmatched", "count",
                                        "deadlock",  "fifo-deadlock", "race",      "postcondition"};
  return names[static_cast<int>(kind)];
}

bool Verdict::has(FaultKind kind) const {
  return std::ranges::find(faults, kind, &Fault::kind) != faults.end();
}

std::string Verdict::describe() const {
  std::string text;
  for (const Fault& fault : faults) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : "\n", name_of(fault.kind), fault.text);
  }
  return text;
}

Verdict verify(const Plan& plan) {
  Verdict verdict;
  for (const Scale scale : scales_to_prove(plan)) {
    Faults faults;
    std::vector<std::string> earlier_warnings = std::exchange(verdict.warnings, {});
    catching_structure(faults, [&] { prove_at(plan, scale, faults, verdict); });
    if (!earlier_warnings.empty()) {
      verdict.warnings = std::move(earlier_warnings);  // A larger scale would only repeat them.
    }
    if (!faults.empty()) {
      record_faults(plan, scale, faults.list(), verdict);
      break;
    }
  }
  return verdict;
}

bool infer_collective(Plan& plan, std::optional<Collective> collective) {
  // A stronger postcondition comes before one that it implies.
  std::vector candidates{Collective::all_reduce, Collective::all_gather, Collective::reduce_scatter,
                         Collective::alltoall,   Collective::broadcast,  Collective::reduce,
                         Collective::gather,     Collective::scatter,    Collective::sendrecv};
  if (collective) {
    candidates = {*collective};
  }
  bool found = false;
  Faults faults;
  catching_structure(faults, [&] {
    const ControlFlow control(plan, scales_to_prove(plan)[0], faults);
    for (auto next = candidates.begin(); faults.empty() && !found && next != candidates.end();
         ++next) {
      const std::vector<std::uint32_t> roots = roots_that_hold(control, *next);
      if (found = !roots.empty(); found) {
        plan.collective = *next;
        plan.root = roots[0];
      }
    }
  });
  return found;
}

}  // namespace rankcast::plan
