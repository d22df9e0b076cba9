#include "results/report/run_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/unit_text.h"
#include "results/analysis/result_keys.h"
#include "results/report/analysis_output.h"
#include "results/report/heat_rows.h"
#include "results/report/packet_output.h"
#include "results/report/page.h"
#include "results/report/rank_groups.h"

namespace rankcast::report {
namespace {

constexpr std::size_t most_ungrouped_ranks = 32;
constexpr std::size_t most_chosen_ranks = 256;
constexpr std::size_t most_report_boxes = 200'000;
constexpr std::size_t most_report_collectives = 2'000;

/// Ranks that the timeline draws as one.
struct ShownGroup {
  Rank shown;
  std::vector<Rank> members;
};

LikeRanks group_within_jobs(std::span<const Rank> ranks, const RunReportSource& source) {
  const RunView& run = source.run;
  if (run.jobs.empty()) {
    return group_like_ranks(ranks, source.accounting, run.rank_programs, most_ungrouped_ranks);
  }
  LikeRanks all;
  for (const JobSpan& job : run.jobs) {
    const std::span<const Rank> own(
        std::ranges::lower_bound(ranks, Rank(job.first_rank)),
        std::ranges::lower_bound(ranks, Rank(job.first_rank + job.ranks)));
    LikeRanks like = group_like_ranks(
        own, source.accounting, run.rank_programs.subspan(job.first_rank, job.ranks),
        std::max<std::size_t>(1, most_ungrouped_ranks / run.jobs.size()));
    std::ranges::move(like.groups, std::back_inserter(all.groups));
    all.tolerance = std::max(all.tolerance, like.tolerance);
  }
  return all;
}

/// Each group is drawn as its recorded member that the critical path stays on longest.
template <typename IsRecorded>
std::vector<ShownGroup> choose_groups(const RunReportSource& source, const IsRecorded& is_recorded,
                                      std::vector<std::string>& notes) {
  std::vector<Rank> ranks;
  for (std::size_t rank = 0; rank < source.run.ranks; ++rank) {
    if (source.filter.has(Rank(rank))) {
      ranks.emplace_back(rank);
    }
  }
  LikeRanks like;
  if (ranks.size() <= (source.filter.ranks.empty() ? most_ungrouped_ranks : most_chosen_ranks)) {
    for (const Rank rank : ranks) {
      like.groups.push_back({rank});
    }
  } else {
    like = group_within_jobs(ranks, source);
    notes.push_back(fmt::format(
        "The timeline draws one rank for each of {} of like ranks, whose totals agree to {} of the "
        "step. --event-ranks draws the ranks that you name.",
        counted(std::ssize(like.groups), "group"), format_share(like.tolerance, 1)));
  }

  std::vector<Time> critical(source.run.ranks);
  if (source.path.segments) {
    for (const PathSegment& segment : *source.path.segments) {
      critical[segment.rank.index()] += segment.end - segment.start;
    }
  }
  std::vector<ShownGroup> groups;
  for (std::vector<Rank>& members : like.groups) {
    const Rank shown = std::ranges::max(members, {}, [&](Rank rank) {
      return std::pair(is_recorded(rank), critical[rank.index()]);
    });
    if (is_recorded(shown)) {
      groups.push_back({shown, std::move(members)});
    }
  }
  if (const auto missing = std::ssize(like.groups) - std::ssize(groups); missing > 0) {
    notes.push_back(fmt::format("The timeline leaves out {} with no recorded event.",
                                counted(missing, like.tolerance > 0 ? "group" : "rank")));
  }
  return groups;
}

void write_timeline(JsonWriter& json, const RunReportSource& source,
                    std::vector<std::string>& notes) {
  std::vector<Rank> shown;
  json.key("groups").begin_array();
  const auto is_recorded = [&](Rank rank) { return source.recording.has(rank); };
  for (const ShownGroup& group : choose_groups(source, is_recorded, notes)) {
    shown.push_back(group.shown);
    json.begin_object().key("rank").integer(group.shown.index());
    json.key("name").text(source.run.rank_name(group.shown));
    json.key("count").integer(std::ssize(group.members));
    json.key("members").text(describe_ranks(group.members)).end_object();
  }
  json.end_array();
  const Time resolution = source.recording.write(json, shown, most_report_boxes);
  if (resolution > Time()) {
    notes.push_back(
        fmt::format("Neighbouring events that fit into {} are drawn as one. "
                    "--event-window or --timeline shows each of them.",
                    format_time(resolution)));
  }
}

void write_rank_columns(JsonWriter& json, const Accounting& accounting) {
  const auto column = [&](std::string_view key, Time RankAccount::* time) {
    json.key(key).begin_array();
    for (std::size_t rank = 0; rank < accounting.rank_count(); ++rank) {
      json.number(std::round(to_nanoseconds(accounting.of(Rank(rank)).*time)));
    }
    json.end_array();
  };
  json.key("ranks").begin_object();
  column("compute_ns", &RankAccount::compute);
  column("exposed_comm_ns", &RankAccount::exposed_comm);
  column("waiting_ns", &RankAccount::waiting);
  column("other_ns", &RankAccount::other);
  column("hidden_comm_ns", &RankAccount::hidden_comm);
  json.end_object();
}

}  // namespace

std::vector<Rank> ranks_to_show(const RunReportSource& source) {
  std::vector<std::string> notes;
  std::vector<Rank> ranks;
  for (const ShownGroup& group : choose_groups(source, [](Rank) { return true; }, notes)) {
    ranks.push_back(group.shown);
  }
  return ranks;
}

std::string run_report(const RunReportSource& source) {
  const Time finish = source.accounting.finish();
  std::vector<std::string> notes;
  std::string data;
  JsonWriter json(data, 0);
  json.begin_object()
      .key("title")
      .text(source.result.workload)
      .key("cluster")
      .text(source.run.cluster.name);
  json.key("finish_ns").nanoseconds(finish).key("window_ns").begin_array();
  json.nanoseconds(source.filter.from < finish ? source.filter.from : Time());
  json.nanoseconds(std::min(source.filter.until, finish)).end_array();
  json.key("network_model").text(source.result.network_model);
  write_json(json.key("training"), source.result.training);
  write_json(json.key("advice"), source.result.advice);
  write_json(json.key("jobs"), source.result.jobs);
  write_rank_columns(json, source.accounting);
  write_analysis(json, source.result.analysis, most_report_collectives);
  write_timeline(json, source, notes);
  write_heat_rows(json.key("heat"), source.run, source.heat, finish, notes);
  if (source.packets != nullptr) {
    write_port_heat(json.key("port_heat"), *source.packets, finish);
  }
  if (source.result.analysis.collectives.size() > most_report_collectives) {
    notes.push_back(fmt::format("The table by communicator holds the costliest {} of {}.",
                                counted(most_report_collectives, "row"),
                                source.result.analysis.collectives.size()));
  }
  notes.insert(notes.end(), source.notes.begin(), source.notes.end());
  json.key("notes").texts(notes);
  json.key("warnings").texts(source.warnings);
  json.end_object();
  return html_page(PageKind::run, data);
}

}  // namespace rankcast::report
