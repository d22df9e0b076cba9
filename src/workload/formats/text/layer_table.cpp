#include "workload/formats/text/layer_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "workload/formats/text/text_workload.h"
#include "workload/workload.h"

namespace rankcast {
namespace text_workload {
namespace {

/// In the order of Strategy.
constexpr std::array<std::string_view, 11> strategy_names{"DATA",
                                                          "MODEL",
                                                          "MICRO",
                                                          "DISTRIBUTED_INFERENCE",
                                                          "HYBRID_DATA_MODEL",
                                                          "HYBRID_MODEL_DATA",
                                                          "HYBRID_TRANSFORMER",
                                                          "HYBRID_TRANSFORMER_FWD_IN_BCKWD",
                                                          "HYBRID_DLRM",
                                                          "HYBRID_DLRM_ENHANCED",
                                                          "HYBRID_CUSTOMIZED"};
constexpr std::array<std::string_view, 10> header_keys{"model_parallel_NPU_group",
                                                       "checkpoints",
                                                       "checkpoint_initiates",
                                                       "ep",
                                                       "pp",
                                                       "vpp",
                                                       "ga",
                                                       "all_gpus",
                                                       "pp_comm",
                                                       "mode"};
constexpr std::array<std::string_view, 7> collective_names{
    "NONE",     "ALLREDUCE",         "ALLGATHER", "REDUCESCATTER",
    "ALLTOALL", "ALLREDUCEALLTOALL", "BROADCAST"};

constexpr std::size_t row_columns = 12;
constexpr std::int64_t most_layers = 10'000'000;
constexpr std::int64_t most_bytes = std::int64_t{1} << 50;
constexpr double most_nanoseconds = 1e14;

using Words = std::vector<std::string_view>;

Words words_of(std::string_view line, std::string_view separators = " \t\r\"") {
  Words words;
  for (std::size_t at = line.find_first_not_of(separators); at < line.size() && line[at] != '#';) {
    const std::size_t end = std::min(line.find_first_of(separators, at), line.size());
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(separators, end);
  }
  return words;
}

class TableParser {
 public:
  TableParser(const std::string& path, std::string_view content)
      : path_(path), lines_(split(content, '\n')) {}

  LayerTable parse() && {
    Words header = next_line(" \t\r\":");
    table_.header_place = place();
    table_.strategy = strategy_of(header.empty() ? "" : header.front());
    table_.forward_only = table_.strategy == Strategy::inference;
    parse_header(header);
    const Words count = next_line();
    if (count.size() != 1) {
      refuse(place(), "the number of layers is missing", "give it alone on the second line");
    }
    const std::int64_t declared = integer(count.front(), "the number of layers", 1, most_layers);
    const std::string count_place = place();
    for (Words row = next_line(); !row.empty(); row = next_line()) {
      table_.layers.push_back(parse_row(row));
    }
    if (std::ssize(table_.layers) != declared) {
      refuse(count_place,
             fmt::format("the file declares {} and has {}", counted(declared, "row"),
                         table_.layers.size()),
             "correct the count, or generate the file again if it was cut short");
    }
    check_layer_numbers();
    // AICB writes this strategy without checkpoints, which would be pointless in ASTRA-sim.
    table_.from_simai |=
        table_.strategy == Strategy::recomputing_transformer && table_.checkpoints.empty();
    table_.from_simai |=
        table_.strategy == Strategy::micro && table_.layers.front().name == "micro_test";
    return std::move(table_);
  }

 private:
  [[nodiscard]] std::string place() const { return fmt::format("{}:{}", path_, line_); }

  /// Empty at the end of the file.
  Words next_line(std::string_view separators = " \t\r\"") {
    Words words;
    while (words.empty() && line_ < lines_.size()) {
      words = words_of(lines_[line_++], separators);
    }
    return words;
  }

  [[nodiscard]] std::int64_t integer(std::string_view word, std::string_view what,
                                     std::int64_t least, std::int64_t most) const {
    const auto value = to_integer(word);
    if (!value || *value < least || *value > most) {
      refuse(place(), fmt::format("{} is {}", what, quote(word)),
             fmt::format("give a whole number from {} to {}", least, most));
    }
    return *value;
  }

  [[nodiscard]] Time time(std::string_view word, std::string_view what) const {
    const auto value = to_number(word);
    if (!value || *value < 0 || *value > most_nanoseconds) {
      refuse(place(), fmt::format("the {} time is {}", what, quote(word)),
             "give nanoseconds, from 0 to 1e14");
    }
    return round_to_time(*value * 1e3);
  }

  [[nodiscard]] Strategy strategy_of(std::string_view word) const {
    const auto strategy = find_strategy(word);
    if (!strategy) {
      refuse(place(), fmt::format("{} is not a parallel strategy", quote(word)),
             suggest_name(word, strategy_names));
    }
    return *strategy;
  }

  void parse_header(const Words& words) {
    std::size_t at = 1;
    const auto take = [&](std::string_view what, std::int64_t least, std::int64_t most) {
      return integer(at < words.size() ? words[at++] : "", what, least, most);
    };
    if (table_.strategy == Strategy::dlrm || table_.strategy == Strategy::dlrm_enhanced) {
      table_.last_bottom_layer = take("the last bottom layer", 0, most_layers);
    }
    std::set<std::string> seen;
    while (at < words.size()) {
      const std::string_view word = words[at++];
      const std::string key = normalized_name(word);
      if (!seen.insert(key).second) {
        refuse(place(), fmt::format("{} is given twice", quote(word)), "keep one");
      }
      if (key == "modelparallelnpugroup") {
        table_.model_parallel = take(word, 1, max_ranks);
      } else if (key == "checkpoints" || key == "checkpointinitiates") {
        auto& layers = key == "checkpoints" ? table_.checkpoints : table_.recompute_before;
        for (std::int64_t left = take(word, 0, most_layers); left > 0; --left) {
          layers.insert(take(fmt::format("a layer in {}", word), 0, most_layers));
        }
      } else if (key == "mode") {
        table_.forward_only = take(word, 0, 1) == 1;
        table_.from_simai = true;
      } else if (key == "ppcomm") {
        table_.pipeline_message = Bytes(take(word, 0, most_bytes));
      } else {
        std::int64_t& value = simai_setting(word);
        value = take(word, 1, max_ranks);
      }
    }
  }

  std::int64_t& simai_setting(std::string_view word) {
    const std::string key = normalized_name(word);
    table_.from_simai = true;
    for (const auto& [name, value] :
         {std::pair("ep", &table_.expert_parallel),
          std::pair("expertparallelnpugroup", &table_.expert_parallel),
          std::pair("pp", &table_.stages), std::pair("vpp", &table_.chunks),
          std::pair("ga", &table_.micro_batches)}) {
      if (key == name) {
        return *value;
      }
    }
    if (key != "allgpus") {
      refuse(place(), fmt::format("{} is not a key of the header", quote(word)),
             suggest_name(word, header_keys));
    }
    return table_.ranks.emplace();
  }

  Phase parse_phase(const Words& row, std::size_t first, std::string_view what) {
    Phase phase{
        .compute = time(row[first], what),
        .bytes = Bytes(integer(row[first + 2], fmt::format("the {} size", what), 0, most_bytes))};
    std::string name = normalized_name(row[first + 1]);
    if (name.ends_with("ep")) {
      const bool replicas = name.ends_with("dpep");
      phase.scope = replicas ? Phase::Scope::expert_replicas : Phase::Scope::experts;
      name.resize(name.size() - (replicas ? 4 : 2));
    }
    const auto collective = parse_collective(name);
    if (name == "allreducealltoall") {
      phase.collectives = {Collective::all_reduce, Collective::alltoall};
    } else if (collective && collective <= Collective::reduce) {
      phase.collectives = {*collective};
    } else if (name != "none") {
      refuse(place(), fmt::format("the {} collective is {}", what, quote(row[first + 1])),
             suggest_name(row[first + 1], collective_names));
    }
    table_.from_simai |= phase.scope != Phase::Scope::usual;
    return phase;
  }

  Layer parse_row(const Words& row) {
    const bool customized = table_.strategy == Strategy::customized;
    if (row.size() != row_columns + (customized ? 1 : 0)) {
      refuse(place(),
             fmt::format("the row of {} has {}", quote(row.front()),
                         counted(std::ssize(row), "column")),
             fmt::format("give a name, -1, then time, collective and bytes for the forward, "
                         "input-gradient and weight-gradient phases, the update time{}",
                         customized ? ", and the layer's strategy" : ""));
    }
    Layer layer{std::string(row[0]),
                parse_phase(row, 2, "forward"),
                parse_phase(row, 5, "input-gradient"),
                parse_phase(row, 8, "weight-gradient"),
                time(row[11], "update"),
                customized ? strategy_of(row.back()) : table_.strategy};
    if (layer.strategy == Strategy::customized) {
      refuse(place(), "a layer's own strategy is HYBRID_CUSTOMIZED",
             "give DATA, MODEL, HYBRID_DATA_MODEL or HYBRID_MODEL_DATA");
    }
    return layer;
  }

  void check_layer_numbers() const {
    std::set<std::int64_t> named = table_.checkpoints;
    named.insert(table_.recompute_before.begin(), table_.recompute_before.end());
    named.insert(table_.last_bottom_layer.value_or(0));
    if (*named.rbegin() >= std::ssize(table_.layers)) {
      refuse(table_.header_place,
             fmt::format("the header names layer {}, and the file has {}", *named.rbegin(),
                         counted(std::ssize(table_.layers), "layer")),
             "layers count from 0");
    }
    const auto& starts = table_.recompute_before;
    if (!starts.empty() &&
        (table_.checkpoints.empty() || *table_.checkpoints.begin() > *starts.begin())) {
      refuse(table_.header_place,
             fmt::format("layer {} starts a recomputation with no checkpoint before it",
                         *starts.begin()),
             "add an earlier layer to \"checkpoints\"");
    }
  }

  const std::string& path_;
  std::vector<std::string_view> lines_;
  std::size_t line_ = 0;
  LayerTable table_;
};

}  // namespace

std::optional<Strategy> find_strategy(std::string_view name) {
  for (std::size_t i = 0; i < strategy_names.size(); ++i) {
    if (normalized_name(name) == normalized_name(strategy_names[i])) {
      return static_cast<Strategy>(i);
    }
  }
  return std::nullopt;
}

LayerTable parse_layer_table(const std::string& path, std::string_view content) {
  return TableParser(path, content).parse();
}

}  // namespace text_workload

bool is_text_workload(std::string_view content) {
  constexpr std::size_t start_length = 16'384;
  const std::string_view start = content.substr(0, start_length);
  if (start.find('\0') != std::string_view::npos) {
    return false;
  }
  int lines = 0;
  for (const std::string_view line : split(start, '\n')) {
    const auto words = text_workload::words_of(line);
    if (words.empty()) {
      continue;
    }
    if (++lines == 1 && text_workload::find_strategy(words.front())) {
      return true;
    }
    if (lines <= 3 && words.size() >= text_workload::row_columns && words[1] == "-1") {
      return true;
    }
  }
  return false;
}

}  // namespace rankcast
