#include "results/analysis/analyser.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "engine/contract/swept_run.h"
#include "engine/contract/twins.h"
#include "results/analysis/breakdown.h"
#include "results/analysis/group_labels.h"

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

  void add(const Lateness& other) {
    delay += other.delay;
    collectives += other.collectives;
  }
};

/// Nearly always, 64 bits hold the sum, and divide it far sooner.
Time divided(Int128 sum, std::int64_t count) {
  const auto narrow = static_cast<std::int64_t>(sum);
  return Time(narrow == sum ? narrow / count : static_cast<std::int64_t>(sum / count));
}

/// Charges the members that came last, and returns what the mean member waited. Their times lie
/// `step` apart. Each member counts as often as `copies` says.
template <typename LatenessOf>
Time note_arrivals(Time start, const Time* reached, std::size_t step,
                   std::span<const std::int64_t> copies, const LatenessOf& lateness_of) {
  Time last;
  for (std::size_t member = 0; member < copies.size(); ++member) {
    last = Time(std::max(last.count(), reached[member * step].count()));
  }
  Int128 early = 0;
  std::int64_t members = 0;
  std::int64_t latecomers = 0;
  std::size_t latecomer = 0;
  for (std::size_t member = 0; member < copies.size(); ++member) {
    const std::int64_t lead = (last - reached[member * step]).count();
    early += Int128{lead} * copies[member];
    members += copies[member];
    latecomers += lead == 0 ? copies[member] : 0;
    latecomer = lead == 0 ? member : latecomer;
  }
  if (latecomers == members) {
    return start - last;
  }
  const Lateness charge{divided(early, (members - latecomers) * latecomers), 1};
  lateness_of(latecomer).add(charge);
  for (std::size_t member = 0; latecomers > copies[latecomer] && member < latecomer; ++member) {
    if (reached[member * step] == last) {
      lateness_of(member).add(charge);
    }
  }
  return start - last + divided(early, members);
}

/// The collectives of a cell's own group, by type and call.
struct CallSums {
  const Node* node = nullptr;
  std::uint32_t call = replayed_call;
  Time time;  ///< Of each.
  CollectiveSums sums;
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
    const std::uint32_t index = row_index(event.group, event.node->collective);
    CollectiveRow& row = rows_[event.group.index()][index];
    if (row.sums.count++ == 0 || row.last_schedule != event.schedule) {
      row.last_schedule = event.schedule;
      row.sums.algorithms.emplace(algorithm_of(event.schedule));
    }
    row.sums.bytes += bytes_of(*event.node, event.group);
    const auto lateness_of = [&](std::size_t member) -> Lateness& {
      return lateness_[event.members[member].index()];
    };
    row.sums.waiting += note_arrivals(event.time, event.reached.data(), 1,
                                      copies_of(event.group, event.members), lateness_of)
                            .count();
    add_loads(event.loads, 1);
    open_.emplace(event.serial, OpenCollective{event.time, event.group, index});
  }

  void add_cells(const CellTimes& times) {
    std::vector<CallSums> calls;
    std::vector<Lateness> lateness;
    std::vector<std::int64_t> summed_copies;
    std::size_t summed_column = 0;
    for (const Cell& cell : times.cells) {
      if (!cell.group.valid()) {
        continue;
      }
      if (copies_of(cell.group, cell.ranks) != summed_copies ||
          cell.first_column != summed_column) {
        summed_copies = copies_;
        summed_column = cell.first_column;
        lateness.assign(cell.ranks.size(), {});
        calls = sum_calls(times, cell, lateness);
      }
      for (const CallSums& call : calls) {
        if (call.sums.count > 0) {
          add_call(cell, call);
        }
      }
      for (std::size_t place = 0; place < cell.ranks.size(); ++place) {
        lateness_[cell.ranks[place].index()].add(lateness[place]);
      }
    }
    add_sends(times);
  }

  void end(const CollectiveEnd& event) {
    const OpenCollective open = open_.at(event.serial);
    open_.erase(event.serial);
    rows_[open.group.index()][open.row].sums.time += (event.time - open.start).count();
  }

  void deliver(const MessageEvent& event) {
    if (event.send.rank_program.valid()) {  // Those of a swept run come with their cells.
      add_messages(event.from, 1, event.bytes.count(), (event.arrived - event.sent).count());
      add_bytes(event.links, static_cast<double>(event.bytes.count()));
    }
  }

  void fold(const std::shared_ptr<const Twins>& twins) {
    twins_ = twins;
    rows_.resize(run_.groups.size());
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
    const Time finish = std::accumulate(path.split.begin(), path.split.end(), Time());
    add_links(analysis, finish);
    add_stragglers(analysis, finish);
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

  [[nodiscard]] std::int64_t bytes_of(const Node& node, GroupId group) const {
    const auto members = static_cast<std::uint32_t>(run_.groups[group.index()].members.size());
    return whole_buffer(node.collective, node.bytes.value_or(Bytes()), members).count();
  }

  /// How many real members each of these stands for.
  const std::vector<std::int64_t>& copies_of(GroupId group, std::span<const Rank> members) {
    copies_.assign(members.size(), 1);
    for (std::size_t member = 0; twins_ && member < members.size(); ++member) {
      copies_[member] = twins_->member_copies(group, members[member]);
    }
    return copies_;
  }

  void add_messages(Rank from, std::uint64_t count, Int128 bytes, Int128 time) {
    const std::uint32_t copies = twins_ ? twins_->rank_copies[from.index()] : 1;
    messages_.count += count * copies;
    messages_.bytes += bytes * copies;
    messages_.time += time * copies;
  }

  void add_bytes(std::span<const LinkId> links, double bytes) {
    for (const LinkId link : links) {
      link_bytes_[link.index()] += bytes;
    }
  }

  void add_sends(const CellTimes& times) {
    Int128 bytes = 0;
    std::map<std::uint32_t, double> simulated_bytes;  // By peer slot.
    std::vector<Int128> time(times.columns);
    for (const SweptRows::Send& send : times.program.sends) {
      bytes += send.bytes.count();
      if (!send.is_replayed) {
        simulated_bytes[send.slot] += static_cast<double>(send.bytes.count());
      }
      for (std::size_t column = 0, at = send.row * times.columns; column < times.columns;
           ++column) {
        time[column] += (times.end[at + column] - times.start[at + column]).count();
      }
    }
    for (const Cell& cell : times.cells) {
      for (std::size_t place = 0; place < cell.ranks.size(); ++place) {
        const Rank rank = cell.ranks[place];
        add_messages(rank, times.program.sends.size(), bytes, time[times.column(cell, place)]);
        for (const auto& [slot, sum] : simulated_bytes) {
          add_bytes(times.run.links_to_peer(rank, slot), sum);
        }
      }
    }
  }

  void add_loads(std::span<const LinkLoad> loads, std::uint64_t count) {
    for (const LinkLoad& load : loads) {
      link_bytes_[load.link.index()] +=
          static_cast<double>(count) * static_cast<double>(load.bytes.count());
    }
  }

  /// Simulated calls come first, each in its place. Each replayed collective has an entry after.
  std::vector<CallSums> sum_calls(const CellTimes& times, const Cell& cell,
                                  std::vector<Lateness>& lateness) const {
    std::vector<CallSums> calls(cell.calls.size());
    const auto lateness_of = [&](std::size_t place) -> Lateness& { return lateness[place]; };
    for (const auto [row, call] : times.program.collectives) {
      CallSums& entry = call == replayed_call ? calls.emplace_back() : calls[call];
      const std::size_t first = row * times.columns + cell.first_column;
      const Time start = times.start[first];
      if (entry.sums.count++ == 0) {
        entry.node = times.program.rows[row].node;
        entry.call = call;
        entry.time = call == replayed_call ? times.end[first] - start
                                           : std::ranges::max(cell.calls[call].ends);
      }
      entry.sums.time += entry.time.count();
      entry.sums.waiting +=
          note_arrivals(start, &times.reached[first], times.column_step, copies_, lateness_of)
              .count();
    }
    return calls;
  }

  void add_call(const Cell& cell, const CallSums& call) {
    const TimedCall timed = call.call == replayed_call ? TimedCall() : cell.calls[call.call];
    const std::uint32_t index = row_index(cell.group, call.node->collective);
    CollectiveSums& sums = rows_[cell.group.index()][index].sums;
    sums.add(call.sums);
    sums.bytes += Int128{bytes_of(*call.node, cell.group)} * call.sums.count;
    sums.algorithms.emplace(algorithm_of(timed.schedule.get()));
    add_loads(timed.loads, call.sums.count);
  }

  /// Where the figures of a rank, group or link are kept.
  template <typename Item>
  [[nodiscard]] std::size_t twin_index(std::vector<Item> Twins::* twins, std::size_t index) const {
    return twins_ ? ((*twins_).*twins)[index].index() : index;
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
    const std::vector<std::string> labels = label_groups(run_.groups);
    std::map<std::tuple<Collective, std::uint32_t, std::string_view>, CollectiveSums> types;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const GroupId group(index);
      const auto members = static_cast<std::uint32_t>(run_.groups[index].members.size());
      for (const CollectiveRow& row : rows_[twin_index(&Twins::of_group, index)]) {
        CollectiveSums sums = row.sums;
        if (const auto found = critical.find({group, row.collective}); found != critical.end()) {
          sums.critical = found->second;
        }
        analysis.collectives.push_back(total_of(row.collective, members, sums, known));
        analysis.collectives.back().communicator = run_.group_name(group);
        analysis.collectives.back().role = labels[index];
        types[{row.collective, members, labels[index]}].add(sums);
      }
    }
    for (const auto& [type, sums] : types) {
      const auto& [collective, members, label] = type;
      analysis.collective_types.push_back(total_of(collective, members, sums, known));
      analysis.collective_types.back().role = label;
    }
    sort_costliest_first(analysis.collectives);
    sort_costliest_first(analysis.collective_types);
  }

  void add_links(Analysis& analysis, Time finish) const {
    const std::vector<Link>& links = run_.cluster.links;
    const auto bytes = [&](std::size_t link) {
      return link_bytes_[twin_index(&Twins::of_link, link)];
    };
    std::vector<double> busy_seconds(links.size());
    for (std::size_t link = 0; link < links.size(); ++link) {
      busy_seconds[link] = bytes(link) / static_cast<double>(links[link].bandwidth.count());
      analysis.used_links += bytes(link) > 0 ? 1 : 0;
    }
    for (const std::uint32_t link : highest(busy_seconds, most_busy_links)) {
      analysis.busiest_links.push_back(
          {.link = run_.link_name(LinkId(link)),
           .bandwidth_gb_s = static_cast<double>(links[link].bandwidth.count()) / 1e9,
           .bytes = bytes(link),
           .utilisation = finish > Time() ? busy_seconds[link] / to_seconds(finish) : 0});
    }
  }

  void add_stragglers(Analysis& analysis, Time finish) const {
    std::vector<double> delays(lateness_.size());
    for (std::size_t rank = 0; rank < delays.size(); ++rank) {
      const Time delay = lateness_[twin_index(&Twins::of_rank, rank)].delay;
      delays[rank] = delay < scaled(finish, noise_share) ? 0 : to_nanoseconds(delay);
    }
    for (const std::uint32_t rank : highest(delays, most_stragglers)) {
      analysis.stragglers.push_back(
          {rank, lateness_[twin_index(&Twins::of_rank, rank)].collectives, delays[rank]});
    }
  }

  const RunView& run_;
  std::vector<std::vector<CollectiveRow>> rows_;  ///< By group.
  tsl::robin_map<std::uint64_t, OpenCollective, KeyHash> open_;
  CollectiveSums messages_;
  std::vector<double> link_bytes_;  ///< Exact up to 9 PB.
  std::vector<Lateness> lateness_;
  std::shared_ptr<const Twins> twins_;
  std::vector<std::int64_t> copies_;
};

Analyser::Analyser(const RunView& run) : state_(std::make_unique<State>(run)) {}

Analyser::~Analyser() = default;

void Analyser::on_collective_start(const CollectiveStart& event) { state_->start(event); }

void Analyser::on_collective_end(const CollectiveEnd& event) { state_->end(event); }

void Analyser::on_message(const MessageEvent& event) { state_->deliver(event); }

void Analyser::on_fold(const std::shared_ptr<const Twins>& twins) { state_->fold(twins); }

void Analyser::on_cells(const CellTimes& times) { state_->add_cells(times); }

Analysis Analyser::analysis(const TrackedPath& path) const { return state_->analysis(path); }

}  // namespace rankcast
