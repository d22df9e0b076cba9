#include <fmt/core.h>

#include <algorithm>

#include "api/common/json_document.h"
#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/workloads.h"

namespace rankcast {
namespace {

std::string node_counts_text(const CheckResult& result) {
  std::int64_t all = 0;
  std::string kinds;
  for (const auto& [kind, count] : result.nodes) {
    kinds += fmt::format("{}{} {}", kinds.empty() ? ": " : ", ", count, kind);
    all += count;
  }
  return std::to_string(all) + kinds;
}

std::string group_count_text(const GroupSizeCount& count) {
  std::string names;
  for (const std::string& name : count.first_names) {
    names += (names.empty() ? "" : ", ") + (name.empty() ? "all ranks" : quote(name));
  }
  return fmt::format("{} of {} ({}{})", count.groups, counted(count.members, "rank"), names,
                     count.groups > std::ssize(count.first_names) ? ", ..." : "");
}

std::string traffic_table(const CheckResult& result) {
  Table table("lrrrrr");
  table.add({"Transfer", "Ranks", "Calls", "Smallest", "Largest", "Total"});
  for (const TrafficTotal& total : result.traffic) {
    const auto size = [&](double bytes) {
      return total.calls == total.unsized_calls
                 ? "-"
                 : format_size(Bytes(static_cast<std::int64_t>(std::min(bytes, 0x1p62))));
    };
    table.add({total.kind, std::to_string(total.members), std::to_string(total.calls),
               size(total.least_bytes), size(total.most_bytes), size(total.total_bytes)});
  }
  return "\n" + table.text() + "A collective's size is one member's input.\n";
}

}  // namespace

std::string summary(const CheckResult& result) {
  std::string text;
  if (result.ranks > 0) {
    Table facts;
    facts.add({"Workload", result.workload}).add({"Format", result.workload_format});
    facts.add({"Ranks", fmt::format("{}, running {}", result.ranks,
                                    counted(result.programs, "distinct program"))});
    facts.add({"Nodes", node_counts_text(result)});
    for (const GroupSizeCount& count : result.groups) {
      facts.add({&count == &result.groups.front() ? "Groups" : "", group_count_text(count)});
    }
    text = facts.text() + (result.traffic.empty() ? "" : traffic_table(result)) + "\n";
  }
  return text + (result.problems.empty()
                     ? "No problems found.\n"
                     : counted(std::ssize(result.problems), "problem") + " found.\n");
}

RANKCAST_JSON_KEYS(GroupSizeCount, members, groups, first_names)
RANKCAST_JSON_KEYS(TrafficTotal, kind, members, calls, unsized_calls, least_bytes, most_bytes,
                   total_bytes)
RANKCAST_JSON_KEYS(CheckResult, workload, workload_format, ranks, programs, nodes, groups, traffic)

std::string to_json(const CheckResult& result) {
  JsonDocument document("check", result.warnings);
  JsonWriter& json = document.writer();
  json.key("ok").boolean(result.problems.empty()).key("problems").begin_array();
  for (const Problem& problem : result.problems) {
    json.text(problem.message);
  }
  write_keys(json.end_array(), result);
  return document.finish();
}

}  // namespace rankcast
