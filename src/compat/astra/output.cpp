#include "compat/astra/output.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include "base/io/paths.h"
#include "compat/astra/rounding.h"
#include "compat/astra/statistics.h"

namespace rankcast::astra {
namespace {

/// Chakra's NodeType, by NodeKind.
constexpr std::array<int, 7> node_types{4, 7, 5, 6, 2, 3, 0};

std::string file_in(const std::string& folder, std::string_view name) {
  make_folder(folder);
  return fmt::format("{}/{}", folder, name);
}

/// Ranks often share their averages, and fractions are slow to print.
class UtilizationLines {
 public:
  const std::array<std::string, 4>& of(const AstraRank& rank) {
    const std::array figures{rank.compute_bound, rank.compute_utilization, rank.memory_utilization,
                             rank.operation_intensity};
    if (lines_[0].empty() || figures != figures_) {
      figures_ = figures;
      lines_ = {fmt::format(", Compute bound percentage: {:.3f}%\n", figures[0] * 100),
                fmt::format(", Average compute utilization: {:.3f}%\n", figures[1] * 100),
                fmt::format(", Average memory utilization: {:.3f}%\n", figures[2] * 100),
                fmt::format(", Average operation intensity: {:.3f}\n", figures[3])};
    }
    return lines_;
  }

 private:
  std::array<double, 4> figures_{};
  std::array<std::string, 4> lines_;
};

/// ASTRA-sim's units are powers of 1024.
std::string memory_text(std::int64_t bytes) {
  constexpr std::array<std::string_view, 5> units{"B", "KB", "MB", "GB", "TB"};
  auto value = static_cast<float>(bytes);
  std::size_t unit = 0;
  for (; unit + 1 < units.size() && bytes >> (10 * (unit + 1)) != 0; ++unit) {
    value /= 1024;
  }
  return fmt::format("{:.2f} {}", value, units[unit]);
}

void append_times(std::string& text, const std::string& prefix, const AstraRank& rank) {
  const auto append = [&](std::string_view name, std::optional<std::int64_t> time) {
    if (time) {
      text.append(prefix).append(name).append(std::to_string(*time)).push_back('\n');
    }
  };
  text.append(prefix).append(". Post statistics processing start.\n");
  text.append(prefix).append(". Post statistics processing end.\n");
  append(", Wall time: ", rank.finish_ns);
  append(", CPU time: ", rank.cpu_ns);
  append(", GPU time: ", rank.gpu_ns);
  append(", Comm time: ", rank.comm_ns);
  append(", Remote mem time: ", rank.remote_memory_ns);
  if (rank.overlap_ns > 0) {
    append(", Total compute-communication overlap: ", rank.overlap_ns);
  }
}

}  // namespace

std::string time_stamp() {
  std::timespec now{};
  std::timespec_get(&now, TIME_UTC);
  std::tm local{};
  localtime_r(&now.tv_sec, &local);
  return fmt::format("[{}-{:02}-{:02} {:02}:{:02}:{:02}.{:03}]", local.tm_year + 1900,
                     local.tm_mon + 1, local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec,
                     now.tv_nsec / 1'000'000);
}

std::string opening_lines(std::string_view stamp, const System& system,
                          const NetworkOptions& options) {
  std::string text;
  for (const Collective collective : {Collective::all_reduce, Collective::reduce_scatter,
                                      Collective::all_gather, Collective::alltoall}) {
    const auto setting = system.collectives.find(collective);
    if (setting == system.collectives.end()) {
      continue;
    }
    for (const Phase& level : levels_of(setting->second.by_dimension, options)) {
      if (level.algorithm != Algorithm::double_binary_tree) {
        text += fmt::format(
            "{0} [system::topology::RingTopology] [info] ring of node 0, id: 0 dimension: local "
            "total nodes in ring: {1} index in ring: 0 offset: {2} total nodes in ring: {1}\n",
            stamp, level.size, level.stride);
      }
    }
  }
  return text;
}

std::string closing_lines(std::string_view stamp, std::span<const AstraRank> ranks, bool roofline) {
  std::vector<std::uint32_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t rank) { return ranks[rank].finish_ns; });

  std::string text;
  text.reserve(ranks.size() * (roofline ? 1100 : 600));
  UtilizationLines utilization;
  for (const std::uint32_t number : order) {
    const AstraRank& rank = ranks[number];
    fmt::format_to(
        std::back_inserter(text),
        "{} [workload] [info] sys[{}] finished, {} cycles, exposed communication {} cycles.\n",
        stamp, number, rank.finish_ns, rank.exposed_comm_ns);
    const std::string prefix = fmt::format("{} [statistics] [info] sys[{}]", stamp, number);
    append_times(text, prefix, rank);
    if (roofline) {
      for (const std::string& line : utilization.of(rank)) {
        text.append(prefix).append(line);
      }
    }
    if (rank.peak_memory_bytes) {
      text += fmt::format("{} [workload] [info] sys[{}] peak memory usage: {}\n", stamp, number,
                          memory_text(*rank.peak_memory_bytes));
    }
  }
  return text.append(stamp).append(" [system] [warning] Exiting\n");
}

Log::Log(const std::string& folder, std::string stamp)
    : stamp_(std::move(stamp)),
      log_(file_in(folder, "log.log")),
      errors_(file_in(folder, "err.log")) {}

void Log::on_nodes(std::span<const NodeEvent> events) {
  for (const NodeEvent& event : events) {
    if (!is_issue(event) && event.phase != NodePhase::finished) {
      continue;
    }
    line_.clear();
    fmt::format_to(std::back_inserter(line_),
                   "{} [workload] [debug] {},sys->id={}, tick={}, node->id={}, node->name={}, "
                   "node->type={}",
                   stamp_, is_issue(event) ? "issue" : "callback", event.rank.index(),
                   cycles_of(event.time), event.node->id, event.node->name,
                   node_types[static_cast<std::size_t>(event.kind)]);
    // A name must not start a line of its own.
    std::ranges::replace_if(line_, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    log_.write(line_ += '\n');
  }
}

void Log::commit() {
  log_.commit();
  errors_.commit();
}

}  // namespace rankcast::astra
