#include "results/timeline/astra_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>
#include <map>
#include <vector>

#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"

namespace rankcast {
namespace {

constexpr std::string_view rank_marker = ",sys->id=";

struct AstraLine {
  bool is_issue = false;
  Rank rank;
  Time time;
  std::uint64_t node = 0;
  std::string_view name;
  std::optional<SliceKind> kind;  ///< Empty for nodes that take no time and get no callback.
};

std::optional<std::uint64_t> number_after(std::string_view line, std::string_view key) {
  const std::size_t found = line.find(key);
  std::uint64_t value = 0;
  if (found == std::string_view::npos ||
      std::from_chars(line.data() + found + key.size(), line.data() + line.size(), value).ec !=
          std::errc()) {
    return std::nullopt;
  }
  return value;
}

/// By Chakra's NodeType.
std::optional<SliceKind> kind_of_node_type(std::uint64_t type) {
  constexpr std::array kinds = {SliceKind::memory, SliceKind::memory,  SliceKind::compute,
                                SliceKind::send,   SliceKind::receive, SliceKind::collective};
  return type >= 2 && type - 2 < kinds.size() ? std::optional(kinds[type - 2]) : std::nullopt;
}

/// Older versions log no type, and their converters put it in the name.
SliceKind kind_of_node_name(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, SliceKind>, 4> marks = {
      {{"COMM_COLL_NODE", SliceKind::collective},
       {"COMM_SEND_NODE", SliceKind::send},
       {"COMM_RECV_NODE", SliceKind::receive},
       {"MEM_", SliceKind::memory}}};
  const auto* found = std::ranges::find_if(
      marks, [&](const auto& mark) { return name.find(mark.first) != std::string_view::npos; });
  return found == marks.end() ? SliceKind::compute : found->second;
}

std::optional<AstraLine> parse_astra_line(std::string_view line, std::size_t marker) {
  constexpr std::string_view name_key = "node->name=";
  constexpr std::string_view type_key = ", node->type=";
  const auto rank = number_after(line, rank_marker);
  const auto tick = number_after(line, "tick=");
  const auto node = number_after(line, "node->id=");
  const std::size_t name = line.find(name_key);
  if (!rank || !tick || !node || name == std::string_view::npos || *rank > 1'000'000'000 ||
      *tick > static_cast<std::uint64_t>(time_limit.count() / 1000)) {
    return std::nullopt;
  }
  const std::string_view rest = line.substr(name + name_key.size());
  const std::size_t type = std::min(rest.rfind(type_key), rest.size());
  const auto type_number = number_after(rest.substr(type), type_key);
  return AstraLine{.is_issue = line.substr(0, marker).ends_with("issue"),
                   .rank = Rank(*rank),
                   .time = nanoseconds(static_cast<std::int64_t>(*tick)),
                   .node = *node,
                   .name = rest.substr(0, type),
                   .kind = type_number ? kind_of_node_type(*type_number) : kind_of_node_name(rest)};
}

class AstraLogReader {
 public:
  explicit AstraLogReader(std::int64_t earlier_runs = 0) : earlier_runs_(earlier_runs) {}

  /// The content must outlive the reader.
  void read(const std::string& path, std::string_view content) {
    for (const std::string_view line : split(content, '\n')) {
      const std::size_t marker = line.find(rank_marker);
      const std::string_view verb = line.substr(0, marker);
      if (marker == std::string_view::npos ||
          !(verb.ends_with("issue") || verb.ends_with("callback"))) {
        continue;
      }
      const auto parsed = parse_astra_line(line, marker);
      if (!parsed) {
        refuse(place_in_text(path, content, line.data() - content.data()),
               quote(line) + " lacks a usable rank, tick, node id or name",
               "remove the line if ASTRA-sim was stopped while writing it");
      }
      take(*parsed);
    }
  }

  void finish(const std::string& path, SliceSink& sink, Warnings& warnings) const {
    if (slices_.empty()) {
      refuse(path, "this ASTRA-sim log shows no node that finished",
             "set \"trace-enabled\": 1 in system.json and run ASTRA-sim again");
    }
    for (const Slice& slice : slices_) {
      sink.add(slice);
    }
    if (earlier_runs_ > 0) {
      warnings.add(fmt::format("{} holds {}, since ASTRA-sim appends to it; the last is shown",
                               path, counted(earlier_runs_ + 1, "run")));
    }
    if (const auto unpaired = unissued_ + std::ssize(issued_); unpaired > 0) {
      warnings.add(fmt::format("{} lacks the start or the end of {}, left out of the timeline",
                               path, counted(unpaired, "node")));
    }
  }

 private:
  void take(const AstraLine& line) {
    const std::pair key(line.rank, line.node);
    if (line.time < clocks_[line.rank]) {
      *this = AstraLogReader(earlier_runs_ + 1);
    }
    clocks_[line.rank] = line.time;
    if (!line.kind) {
      return;
    }
    if (line.is_issue) {
      issued_[key] = line.time;
    } else if (const auto issue = issued_.extract(key)) {
      slices_.push_back({.kind = *line.kind,
                         .rank = line.rank,
                         .reached = issue.mapped(),
                         .start = issue.mapped(),
                         .end = line.time,
                         .name = line.name.empty() ? name_of(*line.kind) : line.name,
                         .node = line.node});
    } else {
      ++unissued_;
    }
  }

  std::map<Rank, Time> clocks_;
  std::map<std::pair<Rank, std::uint64_t>, Time> issued_;
  std::vector<Slice> slices_;
  std::int64_t unissued_ = 0;
  std::int64_t earlier_runs_;
};

/// The oldest first.
std::vector<std::string> rotated_parts(const std::string& path) {
  std::vector<std::string> parts;
  while (path.ends_with(".log")) {
    std::string part = fmt::format("{}.{}.log", path.substr(0, path.size() - 4), parts.size() + 1);
    if (!path_exists(part)) {
      break;
    }
    parts.insert(parts.begin(), std::move(part));
  }
  return parts;
}

}  // namespace

bool is_astra_log(std::string_view content) {
  return content.find(rank_marker) != std::string_view::npos ||
         content.find("] finished, ") != std::string_view::npos;
}

void read_astra_log(const std::string& path, std::string_view content, SliceSink& sink,
                    Warnings& warnings) {
  AstraLogReader reader;
  std::deque<std::string> older;
  for (const std::string& part : rotated_parts(path)) {
    reader.read(part, older.emplace_back(read_text_file(part)));
  }
  reader.read(path, content);
  reader.finish(path, sink, warnings);
}

}  // namespace rankcast
