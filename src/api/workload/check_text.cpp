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

std::string to_json(const CheckResult& result) {
  JsonDocument document("check", result.warnings);
  JsonWriter& json = document.writer();
  json.key("ok").boolean(result.problems.empty()).key("problems").begin_array();
  for (const Problem& problem : result.problems) {
    json.text(problem.message);
  }
  json.end_array()
      .key("workload")
      .text(result.workload)
      .key("workload_format")
      .text(result.workload_format);
  json.key("ranks").integer(result.ranks).key("programs").integer(result.programs);
  json.key("nodes").begin_object();
  for (const auto& [kind, count] : result.nodes) {
    json.key(kind).integer(count);
  }
  json.end_object().key("groups").begin_array();
  for (const GroupSizeCount& count : result.groups) {
    json.begin_object().key("members").integer(count.members).key("groups").integer(count.groups);
    json.key("first_names").begin_array();
    std::ranges::for_each(count.first_names, [&](const std::string& name) { json.text(name); });
    json.end_array().end_object();
  }
  json.end_array().key("traffic").begin_array();
  for (const TrafficTotal& total : result.traffic) {
    json.begin_object().key("kind").text(total.kind).key("members").integer(total.members);
    json.key("calls").integer(total.calls).key("unsized_calls").integer(total.unsized_calls);
    json.key("least_bytes").integer(total.least_bytes).key("most_bytes").integer(total.most_bytes);
    json.key("total_bytes").number(total.total_bytes).end_object();
  }
  json.end_array();
  return document.finish();
}

}  // namespace rankcast
