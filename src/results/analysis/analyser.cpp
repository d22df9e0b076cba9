#include "results/analysis/analyser.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

namespace rankcast {
namespace {

constexpr std::size_t most_busy_links = 256;
constexpr std::size_t most_stragglers = 16;

/// Sums are integers, so that the order of simultaneous events cannot change how they round.
struct CollectiveSums {
  std::uint64_t count = 0;
  Int128 bytes = 0;
  Int128 time = 0;
  Int128 waiting = 0;
  Time critical;
  std::uint32_t communicators = 0;
  std::set<std::string> algorithms;

  void add(const CollectiveSums& other) {
    count += other.count;
    bytes += other.bytes;
    time += other.time;
    waiting += other.waiting;
    critical += other.critical;
    communicators += other.communicators;
    algorithms.insert(other.algorithms.begin(), other.algorithms.end());
  }
};

struct CollectiveRow {
  Collective collective = Collective::custom;
  const plan::Schedule* last_schedule = nullptr;
  CollectiveSums sums;
};

struct OpenCollective {
  Time start;
  GroupId group;
  std::uint32_t row = 0;
};

struct Lateness {
  Time delay;
  std::uint64_t collectives = 0;
};

double nanoseconds_of(Int128 picoseconds) { return static_cast<double>(picoseconds) / 1e3; }

CollectiveTotal total_of(Collective collective, std::uint32_t members, const CollectiveSums& sums,
                         bool critical_known) {
  CollectiveTotal total{.collective = std::string(name_of(collective)),
                        .communicators = sums.communicators,
                        .members = members,
                        .algorithms = {sums.algorithms.begin(), sums.algorithms.end()},
                        .count = sums.count,
                        .bytes = static_cast<double>(sums.bytes),
                        .time_ns = nanoseconds_of(sums.time),
                        .waiting_ns = nanoseconds_of(sums.waiting)};
  if (total.time_ns > 0) {
    total.busbw_gb_s = total.bytes * bus_factor(collective, members) / total.time_ns;
  }
  if (critical_known) {
    total.critical_ns = to_nanoseconds(sums.critical);
  }
  return total;
}

void sort_costliest_first(std::vector<CollectiveTotal>& totals) {
  std::ranges::stable_sort(totals, std::greater(), [](const CollectiveTotal& total) {
    return std::pair(total.critical_ns.value_or(0), total.time_ns / total.communicators);
  });
}

/// The indices of the `limit` greatest positive scores; among equals, the lowest index first.
std::vector<std::uint32_t> highest(const std::vector<double>& scores, std::size_t limit) {
  std::vector<std::uint32_t> indices;
  for (std::uint32_t index = 0; index < scores.size(); ++index) {
    if (scores[index] > 0) {
      indices.push_back(index);
    }
  }
  limit = std::min(limit, indices.size());
  std::partial_sort(indices.begin(), indices.begin() + static_cast<std::ptrdiff_t>(limit),
                    indices.end(), [&](std::uint32_t a, std::uint32_t b) {
                      return std::tie(scores[b], a) < std::tie(scores[a], b);
                    });
  indices.resize(limit);
  return indices;
}

}  // namespace

class Analyser::State {
 public:
  explicit State(const RunView& run)
      : run_(run), link_bytes_(run.cluster.links.size()), lateness_(run.ranks) {}

  void start(const CollectiveStart& event) {
    const Node& node = *event.node;
    const auto members = static_cast<std::uint32_t>(event.members.size());
    const std::uint32_t index = row_index(event.group, node.collective);
    CollectiveRow& row = rows_[event.group.index()][index];
    if (row.sums.count++ == 0 || row.last_schedule != event.schedule) {
      row.last_schedule = event.schedule;
      row.sums.algorithms.emplace(algorithm_of(event));
    }
    row.sums.bytes += whole_buffer(node.collective, node.bytes.value_or(Bytes()), members).count();
    row.sums.waiting += note_arrivals(event).count();
    for (const LinkLoad& load : event.loads) {
      link_bytes_[load.link.index()] += static_cast<double>(load.bytes.count());
    }
    open_.emplace(event.serial, OpenCollective{event.time, event.group, index});
  }

  void end(const CollectiveEnd& event) {
    const OpenCollective open = open_.at(event.serial);
    open_.erase(event.serial);
    rows_[open.group.index()][open.row].sums.time += (event.time - open.start).count();
  }

  void deliver(const MessageEvent& event) {
    ++messages_.count;
    messages_.bytes += event.bytes.count();
    messages_.time += (event.arrived - event.sent).count();
    for (const LinkId link : event.links) {
      link_bytes_[link.index()] += static_cast<double>(event.bytes.count());
    }
  }

  void unfold(const Unfolding& unfolding) {
    rows_.resize(run_.groups.size());
    for (std::size_t group = 0; group < rows_.size(); ++group) {
      rows_[group] = rows_[unfolding.group_twin[group].index()];
    }
    for (std::size_t rank = 0; rank < lateness_.size(); ++rank) {
      lateness_[rank] = lateness_[unfolding.rank_twin[rank].index()];
    }
    link_bytes_ = unfolding.link_bytes;
    messages_ = {unfolding.messages, unfolding.message_bytes, unfolding.message_picoseconds};
  }

  [[nodiscard]] Analysis analysis(const TrackedPath& path) const {
    const auto part = [&](PathPart which) { return to_nanoseconds(path.of(which)); };
    Analysis analysis;
    analysis.critical_path = {.compute_ns = part(PathPart::compute),
                              .cpu_ns = part(PathPart::cpu),
                              .collective_ns = part(PathPart::collective),
                              .p2p_ns = part(PathPart::p2p),
                              .memory_ns = part(PathPart::memory),
                              .idle_ns = part(PathPart::idle)};
    analysis.messages = {messages_.count, static_cast<double>(messages_.bytes),
                         nanoseconds_of(messages_.time)};
    add_collectives(analysis, path);
    add_links(analysis, std::accumulate(path.split.begin(), path.split.end(), Time()));
    add_stragglers(analysis);
    return analysis;
  }

 private:
  std::uint32_t row_index(GroupId group, Collective collective) {
    if (group.index() >= rows_.size()) {
      rows_.resize(run_.groups.size());
    }
    std::vector<CollectiveRow>& rows = rows_[group.index()];
    const auto index =
        std::ranges::find(rows, collective, &CollectiveRow::collective) - rows.begin();
    if (index == std::ssize(rows)) {
      rows.push_back({.collective = collective, .sums = {.communicators = 1}});
    }
    return static_cast<std::uint32_t>(index);
  }

  /// Charges the members that came last, and returns what the mean member waited.
  Time note_arrivals(const CollectiveStart& event) {
    const auto members = std::ssize(event.reached);
    const auto [first, last] = std::ranges::minmax(event.reached);
    if (first == last) {
      return event.time - last;
    }
    Int128 early = 0;
    std::int64_t latecomers = 0;
    for (const Time reached : event.reached) {
      early += (last - reached).count();
      latecomers += reached == last ? 1 : 0;
    }
    const Time share(static_cast<std::int64_t>(early / ((members - latecomers) * latecomers)));
    for (std::size_t member = 0; member < event.members.size(); ++member) {
      if (event.reached[member] == last) {
        Lateness& lateness = lateness_[event.members[member].index()];
        lateness.delay += share;
        ++lateness.collectives;
      }
    }
    return event.time - last + Time(static_cast<std::int64_t>(early / members));
  }

  void add_collectives(Analysis& analysis, const TrackedPath& path) const {
    std::map<std::pair<GroupId, Collective>, Time> critical;
    const bool known = path.segments.has_value();
    if (known) {
      for (const PathSegment& segment : *path.segments) {
        if (segment.part == PathPart::collective) {
          critical[{segment.group, segment.node->collective}] += segment.end - segment.start;
        }
      }
    }
    std::map<std::pair<Collective, std::uint32_t>, CollectiveSums> types;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const GroupId group(index);
      const auto members = static_cast<std::uint32_t>(run_.groups[index].members.size());
      for (const CollectiveRow& row : rows_[index]) {
        CollectiveSums sums = row.sums;
        if (const auto found = critical.find({group, row.collective}); found != critical.end()) {
          sums.critical = found->second;
        }
        analysis.collectives.push_back(total_of(row.collective, members, sums, known));
        analysis.collectives.back().communicator = run_.group_name(group);
        types[{row.collective, members}].add(sums);
      }
    }
    for (const auto& [type, sums] : types) {
      analysis.collective_types.push_back(total_of(type.first, type.second, sums, known));
    }
    sort_costliest_first(analysis.collectives);
    sort_costliest_first(analysis.collective_types);
  }

  void add_links(Analysis& analysis, Time finish) const {
    const std::vector<Link>& links = run_.cluster.links;
    std::vector<double> busy_seconds(links.size());
    for (std::size_t link = 0; link < links.size(); ++link) {
      busy_seconds[link] = link_bytes_[link] / static_cast<double>(links[link].bandwidth.count());
      analysis.used_links += link_bytes_[link] > 0 ? 1 : 0;
    }
    for (const std::uint32_t link : highest(busy_seconds, most_busy_links)) {
      analysis.busiest_links.push_back(
          {.link = run_.link_name(LinkId(link)),
           .bandwidth_gb_s = static_cast<double>(links[link].bandwidth.count()) / 1e9,
           .bytes = link_bytes_[link],
           .utilisation = finish > Time() ? busy_seconds[link] / to_seconds(finish) : 0});
    }
  }

  void add_stragglers(Analysis& analysis) const {
    std::vector<double> delays(lateness_.size());
    std::ranges::transform(lateness_, delays.begin(),
                           [](const Lateness& rank) { return to_nanoseconds(rank.delay); });
    for (const std::uint32_t rank : highest(delays, most_stragglers)) {
      analysis.stragglers.push_back({rank, lateness_[rank].collectives, delays[rank]});
    }
  }

  const RunView& run_;
  std::vector<std::vector<CollectiveRow>> rows_;  ///< By group.
  tsl::robin_map<std::uint64_t, OpenCollective, KeyHash> open_;
  CollectiveSums messages_;
  std::vector<double> link_bytes_;  ///< Exact up to 9 PB.
  std::vector<Lateness> lateness_;
};

Analyser::Analyser(const RunView& run) : state_(std::make_unique<State>(run)) {}

Analyser::~Analyser() = default;

void Analyser::on_collective_start(const CollectiveStart& event) { state_->start(event); }

void Analyser::on_collective_end(const CollectiveEnd& event) { state_->end(event); }

void Analyser::on_message(const MessageEvent& event) { state_->deliver(event); }

void Analyser::unfold(const Unfolding& unfolding) { state_->unfold(unfolding); }

Analysis Analyser::analysis(const TrackedPath& path) const { return state_->analysis(path); }

}  // namespace rankcast
