#include "results/report/analysis_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "results/analysis/result_keys.h"
#include "results/report/packet_output.h"

namespace rankcast::report {
namespace {

template <typename Item>
std::span<const Item> first_items(const std::vector<Item>& items, std::size_t most) {
  return {items.data(), std::min(items.size(), most)};
}

std::string format_amount(double bytes) {
  return format_size(Bytes(static_cast<std::int64_t>(std::min(bytes, 9e18))));
}

std::string path_summary(const Analysis& analysis, double finish_ns) {
  Table table("lrr");
  for (const PathPartName& part : path_part_names) {
    if (const double time = analysis.critical_path.*part.time; time > 0) {
      table.add({std::string(part.words), format_nanoseconds(time), format_share(time, finish_ns)});
    }
  }
  std::string text = table.empty() ? "" : "\nCritical path\n" + table.text("  ");
  if (const auto bound = analysis.free_network_ns; bound && *bound < finish_ns) {
    text +=
        fmt::format("  With a free network the step takes {}, so a faster one saves at most {}.\n",
                    format_nanoseconds(*bound), format_share(finish_ns - *bound, finish_ns));
  } else if (bound && finish_ns > 0) {
    text += "  A faster network would not shorten the step.\n";
  } else if (!bound) {
    text +=
        "  The step time with a free network takes a second run: ask with --free-network always.\n";
  }
  return text;
}

std::string collective_summary(const Analysis& analysis) {
  constexpr std::size_t most_rows = 8;
  if (analysis.collective_types.empty()) {
    return "";
  }
  Table table("llrrrrrrr");
  table.add({"", "", "groups", "calls", "data", "time", "waiting", "bus bandwidth", "critical"});
  for (const CollectiveTotal& total : first_items(analysis.collective_types, most_rows)) {
    const double groups = total.communicators;
    table.add({total.role, total.collective,
               fmt::format("{} x {}", total.communicators, total.members),
               fmt::format("{:.0f}", static_cast<double>(total.count) / groups),
               format_amount(total.bytes / groups), format_nanoseconds(total.time_ns / groups),
               format_nanoseconds(total.waiting_ns / groups),
               total.busbw_gb_s > 0 ? fmt::format("{:.1f} GB/s", total.busbw_gb_s) : "-",
               total.critical_ns ? format_nanoseconds(*total.critical_ns) : "-"});
  }
  const auto more = std::ssize(analysis.collective_types) - std::int64_t{most_rows};
  return "\nCollectives, for the mean communicator\n" + table.text("  ") +
         (more > 0 ? fmt::format("  --json lists {}.\n", counted(more, "more row")) : "");
}

std::string message_summary(const MessageTotal& messages) {
  if (messages.count == 0) {
    return "";
  }
  const auto count = static_cast<std::int64_t>(messages.count);
  return fmt::format("\nPoint to point: {}, {} in all, {} each on average\n",
                     counted(count, "message"), format_amount(messages.bytes),
                     format_nanoseconds(messages.time_ns / static_cast<double>(count)));
}

std::string link_summary(const Analysis& analysis) {
  Table table("lrr");
  for (const LinkTotal& link : first_items(analysis.busiest_links, 3)) {
    table.add({link.link, format_amount(link.bytes), format_share(link.utilisation, 1) + " used"});
  }
  return table.empty() ? ""
                       : fmt::format("\nBusiest links, of {} in use\n{}", analysis.used_links,
                                     table.text("  "));
}

std::string straggler_summary(const Analysis& analysis) {
  Table table("lrl");
  for (const Straggler& rank : first_items(analysis.stragglers, 3)) {
    table.add(
        {fmt::format("rank {}", rank.rank), format_nanoseconds(rank.delay_ns),
         "last to reach " + counted(static_cast<std::int64_t>(rank.collectives), "collective")});
  }
  return table.empty() ? "" : "\nRanks that others wait for\n" + table.text("  ");
}

}  // namespace

std::string format_nanoseconds(double nanoseconds) {
  return format_time(round_to_time(nanoseconds * 1e3));
}

std::string format_share(double part, double whole) {
  return fmt::format("{:.1f}%", whole > 0 ? 100 * part / whole : 0);
}

void write_analysis(JsonWriter& json, const Analysis& analysis, std::size_t most_collectives) {
  visit_keys(analysis, [&](std::string_view key, const auto& member) {
    if (key == "collectives") {
      write_json(json.key(key), first_items(analysis.collectives, most_collectives));
    } else {
      write_json(json.key(key), member);
    }
  });
}

std::string analysis_summary(const Analysis& analysis, double finish_ns) {
  return path_summary(analysis, finish_ns) + collective_summary(analysis) +
         message_summary(analysis.messages) + link_summary(analysis) + straggler_summary(analysis) +
         (analysis.packets ? packet_summary(*analysis.packets, finish_ns) : "");
}

}  // namespace rankcast::report
