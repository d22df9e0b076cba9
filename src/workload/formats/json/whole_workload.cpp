#include "workload/formats/json/whole_workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/unit_text.h"
#include "workload/formats/json/attributes.h"
#include "workload/formats/json/node_reader.h"

namespace rankcast::trace_json {
namespace {

constexpr std::array<std::string_view, 12> workload_keys{
    "format",   "workload_name", "ngpus",  "time_unit", "communicators", "workload_graph",
    "programs", "kernel_lists",  "jitter", "training",  "metadata",      "$schema"};

bool states_format(const JsonValue& root) {
  const auto format = root.find("format");
  if (!format || !format->element().is_number()) {
    return false;
  }
  if (format->integer(1) > format_version) {
    refuse(format->place(),
           fmt::format("format {} is newer than this program, which reads format {}",
                       format->integer(), format_version),
           "use a newer Rankcast");
  }
  return true;
}

Time time_unit_of(const JsonValue& root, const ReadOptions& options, Warnings& warnings) {
  const auto stated = root.find("time_unit");
  if (!stated) {
    return options.time_unit.value_or(nanoseconds(1));
  }
  Time unit = picoseconds(1);
  for (const std::string_view name : {"ps", "ns", "us", "ms", "s"}) {
    if (lower_case(stated->text()) == name) {
      if (options.time_unit && options.time_unit != unit) {
        warnings.add(fmt::format("{}: the file states its time_unit, so --time-unit is not used",
                                 stated->place()));
      }
      return unit;
    }
    unit = unit * 1000;
  }
  stated->expect(R"("ps", "ns", "us", "ms" or "s")");
}

TrainingStep read_training(const JsonValue& value) {
  value.allow_keys({"tokens", "parameters", "model_flops", "weight_memory", "gradient_memory",
                    "optimizer_memory", "activation_memory", "other_memory", "reserve_memory",
                    "causal_model_flops"});
  const auto causal_flops = value.find("causal_model_flops");
  const auto memory = [&](std::string_view key) {
    const auto size = value.find(key);
    return size ? size->size(max_traffic) : Bytes();
  };
  return {value.at("tokens").integer(0),
          value.at("parameters").integer(0),
          value.at("model_flops").number(0, max_flops),
          memory("weight_memory"),
          memory("gradient_memory"),
          memory("optimizer_memory"),
          memory("activation_memory"),
          memory("other_memory"),
          memory("reserve_memory"),
          causal_flops ? causal_flops->number(0, max_flops) : 0};
}

class WorkloadReader {
 public:
  WorkloadReader(const JsonValue& root, const std::string& path, GroupTable groups,
                 const ReadOptions& options, Warnings& warnings)
      : root_(root),
        options_(options),
        warnings_(warnings),
        is_versioned_(states_format(root)),
        time_unit_(time_unit_of(root, options, warnings)),
        groups_(std::move(groups)),
        spec_{.path = path},
        tables_(spec_, groups_),
        unknown_keys_(is_versioned_, warnings),
        nodes_(tables_, unknown_keys_, time_unit_, options.keep_attributes) {}

  Workload read() {
    read_description();
    if (const auto communicators = root_.find("communicators")) {
      communicators->for_each_item([&](const JsonValue& entry) {
        if (is_versioned_) {
          entry.allow_keys({"group_id", "involvedNPUs", "offsets"});
        }
        tables_.define_communicator(entry);
      });
    }
    if (const auto lists = root_.find("kernel_lists")) {
      nodes_.read_kernel_lists(*lists);
    }
    read_programs();
    warn_of_assumed_unit();
    nodes_.doubts().report(warnings_);
    spec_.ranks = count_ranks();
    spec_.world = groups_.id_of("");
    workload_.ranks = spread_over_ranks(std::move(spec_), warnings_);
    groups_.move_into(workload_);
    workload_.format =
        fmt::format("{}, times in units of {}",
                    is_versioned_ ? "Rankcast JSON" : "JSON Chakra trace", format_time(time_unit_));
    return std::move(workload_);
  }

 private:
  void read_description() {
    std::set<std::string> seen;
    root_.for_each_entry([&](const JsonValue& entry) {
      const std::string key = normalized_name(entry.key());
      if (!seen.insert(key).second) {
        entry.refuse_repeated_key();
      }
      if (std::ranges::count(workload_keys, key, normalized_name) == 0) {
        unknown_keys_.check(entry, workload_keys);
        workload_.metadata.push_back(read_attribute(entry));
      } else if (key == "workloadname") {
        workload_.name = entry.is_null() ? "" : entry.name();
      } else if (key == "metadata" && entry.is_object()) {
        read_attributes(entry, workload_.metadata);
      } else if (key == "jitter") {
        entry.allow_keys({"amplitude", "seed"});
        const auto seed = entry.find("seed");
        workload_.jitter = {entry.at("amplitude").number(0, 1),
                            seed ? seed->unsigned_integer() : 0};
      } else if (key == "training" && is_versioned_) {
        workload_.training = read_training(entry);
      } else if (key == "metadata" || key == "training") {
        workload_.metadata.push_back(read_attribute(entry));
      }
    });
  }

  void read_programs() {
    const auto programs = root_.find("programs");
    if (!programs) {
      nodes_.read_graph(root_.at("workload_graph"), spec_.programs.emplace_back());
      return;
    }
    if (const auto graph = root_.find("workload_graph")) {
      refuse(graph->place(), "the file has both \"programs\" and a \"workload_graph\" of its own",
             "move these nodes into a program");
    }
    programs->for_each_item([&](const JsonValue& entry) {
      entry.allow_keys({"Ranks", "StartTime", "Attributes", "workload_graph"});
      ProgramSpec& program = spec_.programs.emplace_back();
      if (const auto ranks = entry.find("Ranks")) {
        program.rank_set = tables_.rank_set(*ranks);
        has_program_ranks_ = true;
      }
      if (const auto start = entry.find("StartTime")) {
        start->for_one_or_each(
            [&](const JsonValue& time) { program.start.push_back(time.time(time_unit_)); });
      }
      if (const auto attributes = entry.find("Attributes");
          attributes && options_.keep_attributes) {
        Attributes kept;
        read_attributes(*attributes, kept);
        program.attributes = std::make_shared<const Attributes>(std::move(kept));
      }
      nodes_.read_graph(entry.at("workload_graph"), program);
    });
  }

  /// Rankcast's own format defines its default unit. AMD's traces state none.
  void warn_of_assumed_unit() {
    if (!is_versioned_ && nodes_.has_bare_times() && !options_.time_unit &&
        !root_.find("time_unit")) {
      warnings_.add(spec_.path +
                    ": the file states no time_unit, so its times are read as nanoseconds; "
                    "see --time-unit");
    }
  }

  std::uint32_t count_ranks() {
    const auto entry = root_.find("ngpus");
    const auto ngpus = static_cast<std::uint32_t>(entry ? entry->integer(1, max_ranks) : 0);
    const auto listed =
        static_cast<std::uint32_t>(std::min<std::size_t>(nodes_.longest_rank_list(), max_ranks));
    const std::uint32_t needed =
        std::max({tables_.ranks_in_groups, tables_.ranks_named, listed, 1U});
    const bool is_described = tables_.ranks_in_groups > 0 || listed > 0 || has_program_ranks_;
    if (!is_described && options_.ranks >= needed) {
      return *options_.ranks;
    }
    if (ngpus >= needed && (is_versioned_ || !is_described)) {
      return ngpus;
    }
    if (entry && ngpus != needed) {
      const std::string problem =
          fmt::format("ngpus is {}, but the file describes {}", ngpus, counted(needed, "rank"));
      if (is_versioned_) {
        refuse(entry->place(), problem,
               "correct ngpus, or the ranks in the communicators and nodes");
      }
      warnings_.add(fmt::format("{}: {}, and those are simulated", spec_.path, problem));
    }
    return needed;
  }

  const JsonValue& root_;
  const ReadOptions& options_;
  Warnings& warnings_;
  bool is_versioned_;
  Time time_unit_;
  GroupTable groups_;
  WorkloadSpec spec_;
  Tables tables_;
  UnknownKeys unknown_keys_;
  NodeReader nodes_;
  Workload workload_;
  bool has_program_ranks_ = false;
};

}  // namespace

Workload read_whole_workload(const JsonValue& root, const std::string& path, GroupTable groups,
                             const ReadOptions& options, Warnings& warnings) {
  return WorkloadReader(root, path, std::move(groups), options, warnings).read();
}

}  // namespace rankcast::trace_json
