#include <fmt/core.h>

#include <algorithm>

#include "api/common/json_document.h"
#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/plans.h"

namespace rankcast {
namespace {

/// "all_reduce on 8 ranks, in place".
std::string plan_purpose(const PlanIdentity& plan) {
  const char* placement =
      plan.in_place ? (plan.out_of_place ? "in and out of place" : "in place") : "out of place";
  return fmt::format("{} on {}{}, {}", plan.collective, counted(plan.ranks, "rank"),
                     plan.root ? fmt::format(" with root {}", *plan.root) : "", placement);
}

std::string plan_rank_table(const std::vector<PlanRank>& ranks) {
  const auto cells = [](const PlanRank& rank) {
    return std::vector{std::to_string(rank.thread_blocks), std::to_string(rank.steps),
                       format_size(Bytes(rank.sent_bytes)), format_size(Bytes(rank.received_bytes)),
                       format_size(Bytes(rank.scratch_bytes))};
  };
  Table table("lrrrrr");
  table.add({"rank", "thread blocks", "steps", "sends", "receives", "scratch"});
  for (auto first = ranks.begin(); first != ranks.end();) {
    std::vector<std::string> row = cells(*first);
    const auto end =
        std::find_if(first, ranks.end(), [&](const PlanRank& rank) { return cells(rank) != row; });
    row.insert(row.begin(), end - first == 1 ? std::to_string(first->rank)
                                             : fmt::format("{}-{}", first->rank, end[-1].rank));
    table.add(std::move(row));
    first = end;
  }
  return table.text("  ");
}

std::string plan_connection_table(std::vector<PlanConnection> connections) {
  constexpr std::size_t most_rows = 32;
  std::ranges::stable_sort(connections, std::ranges::greater(), &PlanConnection::bytes);
  Table table("lrrr");
  table.add({"connection", "channel", "transfers", "bytes"});
  for (std::size_t number = 0; number < std::min(most_rows, connections.size()); ++number) {
    const PlanConnection& connection = connections[number];
    table.add({fmt::format("{} -> {}", connection.from, connection.to),
               std::to_string(connection.channel), std::to_string(connection.transfers),
               format_size(Bytes(connection.bytes))});
  }
  std::string text = table.text("  ");
  if (connections.size() > most_rows) {
    text +=
        fmt::format("  and {} more, down to {}; --json lists them all\n",
                    connections.size() - most_rows, format_size(Bytes(connections.back().bytes)));
  }
  return text;
}

}  // namespace

RANKCAST_JSON_KEYS(PlanIdentity, name, source, collective, root, ranks, in_place, out_of_place)
RANKCAST_JSON_KEYS(PlanFault, kind, text)
RANKCAST_JSON_KEYS(PlanCheck, correct, postcondition_checked, steps, target, hangs_above_bytes,
                   wrong_above_bytes, faults)
RANKCAST_JSON_KEYS(PlanRank, rank, thread_blocks, steps, sent_bytes, received_bytes, scratch_bytes)
RANKCAST_JSON_KEYS(PlanConnection, from, to, channel, transfers, bytes)
RANKCAST_JSON_KEYS(PlanDescription, protocol, bytes, chunks, min_bytes, max_bytes, depth_steps,
                   depth_hops, by_rank, connections)
RANKCAST_JSON_KEYS(WrittenPlan, files)

template <std::derived_from<PlanIdentity> Result>
std::string plan_json(std::string_view command, const Result& result) {
  JsonDocument document(command, result.warnings);
  write_keys<PlanIdentity>(document.writer(), result);
  document.writer().key("plan_format").text(result.format);  // "format" is the document's version.
  write_keys(document.writer(), result);
  return document.finish();
}

std::string to_json(const PlanCheck& check) { return plan_json("plan check", check); }

std::string summary(const PlanCheck& check) {
  const char* verdict =
      !check.correct ? "FAIL" : (check.postcondition_checked ? "OK" : "UNCHECKED");
  std::string text =
      fmt::format("{} {}: {}\n", verdict, check.source.empty() ? check.name : check.source,
                  plan_purpose(check));
  for (const PlanFault& fault : check.faults) {
    text += fmt::format("  {}: {}\n", fault.kind, fault.text);
  }
  if (!check.correct) {
    return text;
  }
  text += fmt::format("  In every schedule, its {} {}.\n", counted(check.steps, "step"),
                      check.postcondition_checked
                          ? "run to the end, in a safe order, with the right result"
                          : "run to the end; nothing is known of the result");
  if (check.hangs_above_bytes) {
    text += fmt::format("  That holds up to {}. Above it, full connections would hang the plan.\n",
                        format_size(Bytes(*check.hangs_above_bytes)));
  }
  if (check.wrong_above_bytes) {
    text += fmt::format("  That holds up to {}. Above it, scratch is reused too early.\n",
                        format_size(Bytes(*check.wrong_above_bytes)));
  }
  return text + (check.target.empty()
                     ? ""
                     : fmt::format("  It is within the limits of {}'s loader.\n", check.target));
}

std::string to_json(const PlanDescription& description) {
  return plan_json("plan show", description);
}

std::string summary(const PlanDescription& description) {
  const std::string least = format_size(Bytes(description.min_bytes));
  const std::string from = description.min_bytes == 0 ? "any size" : "from " + least;
  Table facts;
  facts.add({"name", description.name}).add({"format", description.format});
  facts.add({"collective", plan_purpose(description)}).add({"protocol", description.protocol});
  facts.add({"size window", description.max_bytes
                                ? least + " to " + format_size(Bytes(*description.max_bytes))
                                : from});
  facts.add({"chunks", std::to_string(description.chunks)});
  facts.add(
      {"depth", description.depth_steps
                    ? fmt::format("{}, {} between ranks", counted(*description.depth_steps, "step"),
                                  counted(*description.depth_hops, "hop"))
                    : "unknown, since it cannot finish"});
  return fmt::format(
      "{}\nAt {}\n{}{}", facts.text(), format_size(Bytes(description.bytes)),
      plan_rank_table(description.by_rank),
      description.connections.empty() ? "" : "\n" + plan_connection_table(description.connections));
}

std::string to_json(const WrittenPlan& written) { return plan_json("plan convert", written); }

std::string summary(const WrittenPlan& written) {
  const std::string last = written.files.size() > 1 ? " to " + written.files.back() : "";
  return fmt::format("Wrote {}{} ({}): {}\n", written.files.front(), last, written.format,
                     plan_purpose(written));
}

}  // namespace rankcast
