#include "results/analysis/breakdown.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "engine/contract/twins.h"
#include "results/analysis/group_labels.h"
#include "results/analysis/time_by_level.h"
#include "workload/costs/compute_model.h"
#include "workload/group_role.h"

namespace rankcast {
namespace {

/// Of two open causes, the higher takes the time. Gradients and sends travel in the background, so
/// a stage that waits for its input counts the bubble, and not them.
namespace cause {
enum : std::uint32_t {
  idle,
  host,
  memory,
  offload,
  stragglers,
  data,
  pipeline,
  bubble,
  expert,
  context,
  tensor,
  /// One follows for each of a rank's group slots, for a group with no role. The last is compute.
  first_slot,
};
}  // namespace cause

/// By GroupRole.
constexpr std::array<std::uint32_t, 5> cause_of_role{cause::tensor, cause::context, cause::expert,
                                                     cause::data, cause::pipeline};

std::uint32_t compute_cause(const RankProgram& rank_program) {
  return cause::first_slot + static_cast<std::uint32_t>(rank_program.groups.size());
}

class OpenCauses {
 public:
  OpenCauses() = default;
  explicit OpenCauses(std::size_t causes) : counts_(causes) {}

  std::uint32_t change(std::uint32_t which, std::int32_t count) {
    counts_[which] += which == cause::idle ? 0 : count;
    top_ = std::max(top_, which);
    while (top_ > cause::idle && counts_[top_] <= 0) {
      --top_;
    }
    return top_;
  }
  [[nodiscard]] std::uint32_t top() const { return top_; }

 private:
  std::vector<std::int32_t> counts_;
  std::uint32_t top_ = cause::idle;
};

struct CauseLedger {
  Time latest;
  std::vector<Time> spent;  ///< By cause.
  OpenCauses open;
};

bool is_host_copy(const Node& node) {
  return node.stream && node.kernels && !node.kernels->empty() &&
         node.kernels->front().kind == Kernel::Kind::host_copy;
}

struct ProgramTraits {
  double recomputed_share = 0;  ///< Of its GPU time.
  bool is_in_pipeline = false;
};

class TraitsOfPrograms {
 public:
  /// Only ratios of times matter, so any GPU will do for a cluster that describes none.
  explicit TraitsOfPrograms(const GpuModel& gpu) : gpu_(gpu) {
    if (gpu.peak_flops <= 0 || gpu.memory_bandwidth == Rate()) {
      gpu_ = {.peak_flops = 1e15, .memory_bandwidth = gigabytes_per_second(3000)};
    }
  }

  const ProgramTraits& of(const RankProgram& rank_program) {
    const auto [entry, is_new] =
        programs_.try_emplace({rank_program.program.get(), rank_program.costs.get()});
    if (is_new) {
      entry->second = survey(rank_program);
    }
    return entry->second;
  }

 private:
  ProgramTraits survey(const RankProgram& rank_program) {
    ProgramTraits traits;
    double all = 0;
    double recomputed = 0;
    const std::vector<Node>& nodes = rank_program.program->nodes;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const Node& node = nodes[index];
      traits.is_in_pipeline |= node.kind == NodeKind::send || node.kind == NodeKind::receive;
      if (node.kind == NodeKind::compute && !node.on_cpu && !is_host_copy(node)) {
        const double cost = to_seconds((*rank_program.costs)[index]);
        all += cost;
        recomputed += node.kernels ? cost * recomputed_share(*node.kernels) : 0;
      }
    }
    traits.recomputed_share = all > 0 ? recomputed / all : 0;
    return traits;
  }

  double recomputed_share(const std::vector<Kernel>& kernels) {
    const auto [entry, is_new] = lists_.try_emplace(&kernels, 0);
    if (is_new && std::ranges::any_of(kernels, &Kernel::recomputed)) {
      double all = 0;
      for (const Kernel& kernel : kernels) {
        const double seconds = to_seconds(run_time({&kernel, 1}, gpu_));
        all += seconds;
        entry->second += kernel.recomputed ? seconds : 0;
      }
      entry->second = all > 0 ? entry->second / all : 0;
    }
    return entry->second;
  }

  GpuModel gpu_;
  std::map<std::pair<const void*, const void*>, ProgramTraits> programs_;
  std::unordered_map<const std::vector<Kernel>*, double> lists_;
};

/// Over all ranks. They are integers, so that every engine and fast path rounds them alike.
struct CauseTotals {
  Int128 compute = 0;
  Int128 recomputation = 0;
  std::array<Int128, cause::first_slot> fixed{};
  std::vector<Int128> by_group;
};

class PartList {
 public:
  explicit PartList(std::size_t ranks) : ranks_(static_cast<double>(ranks)) {}

  void add(std::string_view name, Int128 total) {
    auto part = std::ranges::find(parts_, name, &StepPart::part);
    if (part == parts_.end()) {
      part = parts_.insert(part, {std::string(name)});
    }
    part->ns += static_cast<double>(total) / 1e3 / ranks_;
  }

  std::vector<StepPart> without_noise(Time finish) && {
    const double floor = noise_share * to_nanoseconds(finish);
    StepPart& largest = *std::ranges::max_element(parts_, {}, &StepPart::ns);
    for (StepPart& part : parts_) {
      if (part.ns < floor && &part != &largest) {
        largest.ns += std::exchange(part.ns, 0);
      }
    }
    std::erase_if(parts_, [](const StepPart& part) { return part.ns == 0; });
    return std::move(parts_);
  }

 private:
  double ranks_;
  std::vector<StepPart> parts_;
};

}  // namespace

class Breakdown::State {
 public:
  explicit State(const RunView& run) : run_(run), ledger_of_(run.ranks, unseen), ledgers_(1) {
    for (const Group& group : run.groups) {
      const auto role = role_of_group(group.name);
      cause_of_group_.push_back(role ? cause_of_role[static_cast<std::size_t>(*role)]
                                     : std::uint32_t{cause::idle});
    }
  }

  void fold(const std::shared_ptr<const Twins>& twins) { twins_ = twins; }

  void add(const NodeEvent& event) {
    const RankProgram& rank_program = run_.rank_programs[event.rank.index()];
    std::uint32_t& index = ledger_of_[event.rank.index()];
    if (index == unseen) {
      const std::size_t causes = compute_cause(rank_program) + 1;
      index = static_cast<std::uint32_t>(ledgers_.size());
      ledgers_.push_back({Time(), std::vector<Time>(causes), OpenCauses(causes)});
    }
    CauseLedger& ledger = ledgers_[index];
    ledger.spent[ledger.open.top()] += event.time - ledger.latest;
    ledger.latest = event.time;
    const auto [reached, started] = causes_of(*event.node, rank_program);
    if (event.phase == NodePhase::started) {
      ledger.open.change(started, 1);
      ledger.open.change(reached, -1);
    } else if (event.phase == NodePhase::reached) {
      ledger.open.change(reached, 1);
    } else {
      ledger.open.change(started, -1);
    }
  }

  void add(const CellTimes& times) {
    const RankProgram& first = run_.rank_programs[times.cells.front().ranks.front().index()];
    const std::size_t causes = compute_cause(first) + 1;
    const auto [known, is_new] = causes_by_row_.try_emplace({&times.program, causes});
    if (is_new) {
      std::vector<NodeLevels> rows;
      rows.reserve(times.program.rows.size());
      for (const SweptRows::Row& row : times.program.rows) {
        rows.push_back(causes_of(*row.node, first));
      }
      known->second = LevelRows(rows, causes);
    }
    const std::vector<Time> spent = known->second.time_by_level(times, scratch_);
    const std::size_t first_ledger = ledgers_.size();
    for (std::size_t column = 0; column < times.columns; ++column) {
      ledgers_.push_back({times.finish[column], std::vector<Time>(causes)});
      for (std::size_t which = 0; which < causes; ++which) {
        ledgers_.back().spent[which] = spent[which * times.columns + column];
      }
    }
    for (const Cell& cell : times.cells) {
      for (std::size_t place = 0; place < cell.ranks.size(); ++place) {
        ledger_of_[cell.ranks[place].index()] =
            static_cast<std::uint32_t>(first_ledger + times.column(cell, place));
      }
    }
  }

  [[nodiscard]] std::size_t ranks() const { return run_.ranks; }

  [[nodiscard]] std::vector<StepPart> parts(std::size_t first, std::size_t end, Time start) const {
    Time finish = start;
    for (std::size_t rank = first; rank < end; ++rank) {
      finish = std::max(finish, ledger_for(rank).latest);
    }
    if (finish == start) {
      return {};
    }
    const CauseTotals totals = add_up(first, end, start, finish);
    PartList list(end - first);
    list.add("compute", totals.compute);
    list.add("recomputation", totals.recomputation);
    list.add("bubble", totals.fixed[cause::bubble]);
    for (std::size_t role = 0; role < cause_of_role.size(); ++role) {
      list.add(name_of(static_cast<GroupRole>(role)), totals.fixed[cause_of_role[role]]);
    }
    for (const auto& [label, total] : totals_by_label(totals)) {
      list.add(label, total);
    }
    list.add("host", totals.fixed[cause::host]);
    list.add("stragglers", totals.fixed[cause::stragglers]);
    list.add("offload", totals.fixed[cause::offload]);
    list.add("remote memory", totals.fixed[cause::memory]);
    list.add("idle", totals.fixed[cause::idle]);
    return std::move(list).without_noise(finish - start);
  }

 private:
  /// The ledger of a rank that has done nothing.
  static constexpr std::uint32_t unseen = 0;

  [[nodiscard]] NodeLevels causes_of(const Node& node, const RankProgram& rank_program) const {
    switch (node.kind) {
      case NodeKind::compute:
        if (node.on_cpu || is_host_copy(node)) {
          return {cause::idle, node.on_cpu ? cause::host : cause::offload};
        }
        return {cause::idle, compute_cause(rank_program)};
      case NodeKind::collective: {
        const std::uint32_t role = cause_of_group_[rank_program.groups[node.slot].index()];
        return {role == cause::pipeline ? cause::bubble : cause::stragglers,
                role != cause::idle ? role : cause::first_slot + node.slot};
      }
      case NodeKind::send:
        return {cause::idle, cause::pipeline};
      case NodeKind::receive:
        return {cause::bubble, cause::pipeline};
      case NodeKind::marker:
        return {};
      default:
        return {cause::memory, cause::memory};
    }
  }

  [[nodiscard]] const CauseLedger& ledger_for(std::size_t rank) const {
    return ledgers_[ledger_of_[twins_ ? twins_->of_rank[rank].index() : rank]];
  }

  [[nodiscard]] CauseTotals add_up(std::size_t first, std::size_t end, Time start,
                                   Time finish) const {
    CauseTotals totals{.by_group = std::vector<Int128>(run_.groups.size())};
    TraitsOfPrograms programs(run_.cluster.gpu_model);
    for (std::size_t rank = first; rank < end; ++rank) {
      const RankProgram& rank_program = run_.rank_programs[rank];
      const CauseLedger& ledger = ledger_for(rank);
      totals.fixed[cause::idle] -= std::min(start, ledger.latest).count();
      const ProgramTraits& traits = programs.of(rank_program);
      totals.fixed[traits.is_in_pipeline ? cause::bubble : cause::stragglers] +=
          (finish - std::max(start, ledger.latest)).count();
      if (ledger.spent.empty()) {
        continue;
      }
      const Time recomputation = scaled(ledger.spent.back(), traits.recomputed_share);
      totals.recomputation += recomputation.count();
      totals.compute += (ledger.spent.back() - recomputation).count();
      for (std::size_t which = 0; which < cause::first_slot; ++which) {
        totals.fixed[which] += ledger.spent[which].count();
      }
      const std::size_t slots =
          std::min(rank_program.groups.size(), ledger.spent.size() - 1 - cause::first_slot);
      for (std::size_t slot = 0; slot < slots; ++slot) {
        if (const Time time = ledger.spent[cause::first_slot + slot]; time > Time()) {
          totals.by_group[rank_program.groups[slot].index()] += time.count();
        }
      }
    }
    return totals;
  }

  [[nodiscard]] std::map<std::string, Int128> totals_by_label(const CauseTotals& totals) const {
    std::map<std::string, Int128> by_label;
    std::vector<std::string> labels;
    for (std::size_t group = 0; group < totals.by_group.size(); ++group) {
      if (totals.by_group[group] > 0) {
        if (labels.empty()) {
          labels = label_groups(run_.groups);
        }
        const std::size_t members = run_.groups[group].members.size();
        by_label[labels[group].empty() ? fmt::format("groups of {}", members) : labels[group]] +=
            totals.by_group[group];
      }
    }
    return by_label;
  }

  const RunView& run_;
  std::vector<std::uint32_t> cause_of_group_;  ///< Idle for a group with no role.
  std::vector<std::uint32_t> ledger_of_;       ///< By rank. Ranks with equal times share one.
  std::vector<CauseLedger> ledgers_;
  std::map<std::pair<const SweptRows*, std::size_t>, LevelRows> causes_by_row_;
  std::vector<Time> scratch_;
  std::shared_ptr<const Twins> twins_;
};

Breakdown::Breakdown(const RunView& run) : state_(std::make_unique<State>(run)) {}

Breakdown::~Breakdown() = default;

void Breakdown::on_fold(const std::shared_ptr<const Twins>& twins) { state_->fold(twins); }

void Breakdown::on_nodes(std::span<const NodeEvent> events) {
  for (const NodeEvent& event : events) {
    state_->add(event);
  }
}

void Breakdown::on_cells(const CellTimes& times) { state_->add(times); }

std::vector<StepPart> Breakdown::parts() const { return parts_of(0, state_->ranks(), Time()); }

std::vector<StepPart> Breakdown::parts_of(std::size_t first_rank, std::size_t ranks,
                                          Time start) const {
  return state_->parts(first_rank, first_rank + ranks, start);
}

}  // namespace rankcast
