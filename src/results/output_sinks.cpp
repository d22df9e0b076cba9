#include "results/output_sinks.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "base/unit_text.h"
#include "results/analysis/analyser.h"
#include "results/analysis/event_log.h"
#include "results/analysis/link_heat.h"
#include "results/analysis/slicer.h"
#include "results/packets/packet_watcher.h"
#include "results/report/rank_groups.h"
#include "results/report/run_report.h"
#include "results/timeline/port_tracks.h"
#include "results/timeline/timeline_file.h"

namespace rankcast {
namespace {

constexpr std::size_t most_recorded_nodes = 1'000'000;
constexpr std::uint64_t most_report_steps = 100'000;
constexpr std::uint64_t most_unasked_timeline_steps = 500'000;
constexpr std::size_t most_averaged_counters = 256;

/// Whether executing and drawing every message is cheap. A member sends about as many messages in
/// a collective as its group has members.
bool is_small_run(const RunView& run) {
  constexpr std::size_t most_messages = 20'000;
  std::size_t messages = 0;
  for (const RankProgram& rank_program : run.rank_programs) {
    for (const Node& node : rank_program.program->nodes) {
      if (node.kind == NodeKind::collective) {
        messages += run.groups[rank_program.groups[node.slot].index()].members.size();
      }
      messages += node.kind == NodeKind::send ? 1 : 0;
      if (messages > most_messages) {
        return false;
      }
    }
  }
  return !run.rank_programs.empty() || run.ranks <= 16;
}

class ReportSink final : public SliceSink {
 public:
  explicit ReportSink(LinkHeat& heat) : heat_(heat) {}

  void add(const Slice& slice) override { recording.add(slice); }
  void add(const LinkUse& use) override {
    heat_.add(use.link, use.start, use.end, use.utilisation);
  }

  report::Recording recording;

 private:
  LinkHeat& heat_;
};

/// Neighbouring bins of equal use become one interval.
void add_averaged_counter(TimelineFile& timeline, const RunView& run, const LinkHeat& heat,
                          LinkId link, const EventFilter& filter) {
  const std::string name = run.link_name(link);
  const std::span<const float> bins = heat.of(link);
  for (std::int64_t first = 0, end = 0; first < std::ssize(bins); first = end) {
    while (end < std::ssize(bins) && bins[end] == bins[first]) {
      ++end;
    }
    const LinkUse use{link, name,       heat.bin_width() * first, heat.bin_width() * end,
                      {},   bins[first]};
    if (use.utilisation > 0 && filter.overlaps(use.start, use.end)) {
      timeline.add(use);
    }
  }
}

void note_cut_steps(const Slicer& slicer, std::vector<std::string>& notes) {
  if (const auto cut = slicer.plan_steps_cut_at()) {
    notes.push_back(
        fmt::format("Plan steps after {} are left out, as there are too many. "
                    "--event-window shows later ones.",
                    format_time(*cut)));
  }
}

}  // namespace

class OutputSinks::State {
 public:
  State(const RunView& run, const OutputOptions& options, bool detailed, Warnings& warnings,
        PacketRecord* packets)
      : run_(run),
        options_(options),
        warnings_(warnings),
        filter_(parse_event_filter(options.events, options.event_ranks, options.event_window,
                                   run.ranks)),
        tracker_(run.ranks, {.keep_compute = draws()}),
        analyser_(run) {
    warn_of_idle_options(detailed);
    if (packets != nullptr) {
      watch_packets(*packets);
    }
    if (!options.log.empty()) {
      log_.emplace(options.log);
      log_slicer_.emplace(run, filter_, *log_);
    }
    if (!draws()) {
      return;
    }
    EventFilter drawn = filter_;
    if (options.events.empty() && detailed && is_small_run(run)) {
      drawn.kinds.plan_step = true;
      drawn.kinds.link = true;
    }
    // Packets have no rates, so their links' use is averaged.
    drawn.kinds.link = drawn.kinds.link && !packets_;
    exact_links_ = drawn.kinds.link && detailed;
    lacks_steps_ = options.events.empty() && detailed && !drawn.kinds.plan_step;
    heat_.emplace(run.cluster);
    if (!options.timeline.empty()) {
      open_timeline(drawn);
    }
    if (reports()) {
      open_report(drawn);
    }
  }

  void add_observers(FanOut& observers) {
    observers.add(tracker_);
    observers.add(analyser_);
    if (packets_) {
      observers.add(*packets_);
    }
    for (std::optional<Slicer>* slicer : {&log_slicer_, &timeline_slicer_, &report_slicer_}) {
      if (*slicer) {
        observers.add(**slicer);
      }
    }
    if (heat_ && !exact_links_) {
      observers.add(*heat_);
    }
  }

  Analysis analyse() {
    path_ = tracker_.path();
    Analysis analysis = analyser_.analysis(path_);
    if (packets_) {
      analysis.packets = packets_->finish();
    }
    return analysis;
  }

  std::string write(const RunResult& result, const Accounting& accounting) {
    std::string html = reports() ? make_report(result, accounting) : "";
    if (log_) {
      log_slicer_->slice_sweep();
      log_->commit();
    }
    if (timeline_) {
      for (const JobResult& job : result.jobs) {
        timeline_->add_to_overview(timeline_->add_overview_track("Job " + job.name),
                                   {job.name, "job", round_to_time(job.start_ns * 1e3),
                                    round_to_time(job.finish_ns * 1e3)});
      }
      finish_timeline(result.analysis);
    }
    if (report_file_) {
      report_file_->write(html);
      report_file_->commit();
    }
    return options_.keep_report ? html : "";
  }

 private:
  [[nodiscard]] bool reports() const { return !options_.report.empty() || options_.keep_report; }
  [[nodiscard]] bool draws() const { return reports() || !options_.timeline.empty(); }

  void warn_of_idle_options(bool detailed) {
    const bool filtered = !(options_.events + options_.event_ranks + options_.event_window).empty();
    if (filtered && !draws() && options_.log.empty()) {
      warnings_.add(
          "--events, --event-ranks and --event-window have no effect without --log, "
          "--timeline or --report");
    } else if (!detailed && (filter_.kinds.plan_step || filter_.kinds.link)) {
      warnings_.add("the reference engine has no plan-step or link events; the fast engine has");
    }
  }

  void watch_packets(PacketRecord& record) {
    packets_.emplace(record, draws());
    if (filter_.kinds.link && !options_.log.empty()) {
      warnings_.add(
          "under the packet model, --log has link events only for the links inside nodes; "
          "--timeline shows the queues of the others");
    }
  }

  void open_timeline(const EventFilter& drawn) {
    timeline_.emplace(options_.timeline, "--timeline");
    timeline_->name_ranks_after(run_);
    timeline_slicer_.emplace(run_, drawn, *timeline_);
    if (options_.events.empty()) {
      timeline_slicer_->limit_plan_steps(most_unasked_timeline_steps);
    }
  }

  void open_report(EventFilter drawn) {
    if (!options_.report.empty()) {
      report_file_.emplace(options_.report);
    }
    std::vector<bool> sample = drawn.ranks;
    if (report::sample_ranks(run_.rank_programs, run_.ranks, most_recorded_nodes, sample)) {
      sampled_ranks_ = std::ranges::count(sample, true);
      drawn.ranks = std::move(sample);
    }
    report_sink_.emplace(*heat_);
    report_slicer_.emplace(run_, drawn, *report_sink_);
    report_slicer_->limit_plan_steps(most_report_steps);
  }

  template <typename Add>
  void for_each_critical_slice(Add add) const {
    if (!path_.segments) {
      return;
    }
    for (const PathSegment& segment : *path_.segments) {
      if (segment.node == nullptr || !filter_.overlaps(segment.start, segment.end)) {
        continue;
      }
      Slice slice = slice_of(*segment.node, segment.rank);
      const std::string communicator = segment.group.valid() ? run_.group_name(segment.group) : "";
      slice.communicator = communicator;
      slice.reached = segment.start;
      slice.start = segment.start;
      slice.end = segment.end;
      add(slice);
    }
  }

  void note_missing_detail(const Analysis& analysis, std::vector<std::string>& notes) const {
    if (lacks_steps_ && analysis.used_links > 0) {
      notes.emplace_back(
          "Plan steps are left out, and link use is averaged over each collective "
          "and message. --events all shows both exactly, and takes longer.");
    }
    if (!path_.segments) {
      notes.emplace_back("The critical path is too long to draw. Its split by kind is complete.");
    }
  }

  void finish_timeline(const Analysis& analysis) {
    timeline_slicer_->slice_sweep();
    std::vector<std::string> notes;
    note_missing_detail(analysis, notes);
    note_cut_steps(*timeline_slicer_, notes);
    if (options_.events.empty() && filter_.ranks.empty()) {
      for_each_critical_slice([&](const Slice& slice) { timeline_->add_to_critical_path(slice); });
    }
    if (!exact_links_ && (options_.events.empty() || filter_.kinds.link)) {
      std::vector<LinkId> links = heat_->used_links();
      if (links.size() > most_averaged_counters || heat_->sampled()) {
        links.resize(std::min(links.size(), most_averaged_counters));
        notes.push_back(fmt::format("Only the {} busiest {}links have counters.", links.size(),
                                    heat_->sampled() ? "of a sample of the " : ""));
      }
      for (const LinkId link : links) {
        add_averaged_counter(*timeline_, run_, *heat_, link, filter_);
      }
    }
    if (packets_ && (options_.events.empty() || filter_.kinds.link)) {
      add_port_tracks(*timeline_, *packets_, filter_, notes);
    }
    timeline_->commit(notes);
    for (const std::string& note : notes) {
      warnings_.add(options_.timeline + ": " + note);
    }
  }

  std::string make_report(const RunResult& result, const Accounting& accounting) {
    report::Recording& recording = report_sink_->recording;
    for_each_critical_slice([&](const Slice& slice) { recording.add_to_critical_path(slice); });
    note_missing_detail(result.analysis, report_notes_);
    note_cut_steps(*report_slicer_, report_notes_);
    if (!exact_links_ && !lacks_steps_ && result.analysis.used_links > 0) {
      report_notes_.emplace_back("Link use is averaged over each collective and message.");
    }
    report::RunReportSource source{run_,         accounting, result,  path_,
                                   recording,    *heat_,     filter_, warnings_.messages(),
                                   report_notes_};
    source.packets = packets_ ? &*packets_ : nullptr;
    if (report_slicer_->is_swept()) {
      report_slicer_->slice_sweep(report::ranks_to_show(source));
    } else if (sampled_ranks_ > 0) {
      source.notes.push_back(
          fmt::format("Only a sample of {} was recorded for the timeline. The figures cover all.",
                      counted(sampled_ranks_, "rank")));
    }
    return report::run_report(source);
  }

  const RunView& run_;
  OutputOptions options_;
  Warnings& warnings_;
  EventFilter filter_;
  PathTracker tracker_;
  Analyser analyser_;
  TrackedPath path_;
  std::optional<PacketWatcher> packets_;

  std::optional<EventLog> log_;
  std::optional<Slicer> log_slicer_;
  std::optional<LinkHeat> heat_;
  bool exact_links_ = false;
  bool lacks_steps_ = false;  ///< Without the user having chosen so.
  std::optional<TimelineFile> timeline_;
  std::optional<Slicer> timeline_slicer_;
  std::optional<OutputFile> report_file_;
  std::optional<ReportSink> report_sink_;
  std::optional<Slicer> report_slicer_;
  std::int64_t sampled_ranks_ = 0;  ///< If the report records only some.
  std::vector<std::string> report_notes_;
};

OutputSinks::OutputSinks(const RunView& run, const OutputOptions& options,
                         bool plan_steps_and_rates, Warnings& warnings, PacketRecord* packets)
    : state_(std::make_unique<State>(run, options, plan_steps_and_rates, warnings, packets)) {}

OutputSinks::~OutputSinks() = default;

void OutputSinks::add_observers(FanOut& observers) { state_->add_observers(observers); }

Analysis OutputSinks::analyse() { return state_->analyse(); }

std::string OutputSinks::write(const RunResult& result, const Accounting& accounting) {
  return state_->write(result, accounting);
}

}  // namespace rankcast
