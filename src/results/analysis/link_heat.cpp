#include "results/analysis/link_heat.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <numeric>

#include "engine/contract/swept_run.h"
#include "engine/contract/twins.h"

namespace rankcast {
namespace {

constexpr std::size_t most_followed_links = 16'384;
constexpr std::size_t most_heat_cells = std::size_t{1} << 22;

}  // namespace

LinkHeat::LinkHeat(const Cluster& cluster)
    : cluster_(cluster),
      one_in_(cluster.links.size() / (most_followed_links + 1) + 1),
      bins_(std::clamp<std::size_t>(std::bit_floor(most_heat_cells / (cluster.links.size() + 1)),
                                    512, 8192)),
      rows_(cluster.links.size()) {}

std::size_t LinkHeat::row_of(LinkId link) const {
  return (twins_ ? twins_->of_link[link.index()] : link).index();
}

bool LinkHeat::follows(LinkId link) const {
  return !sampled() || KeyHash()(link.index()) % one_in_ == 0;
}

void LinkHeat::on_fold(const std::shared_ptr<const Twins>& twins) {
  twins_ = twins;
  std::size_t classes = 0;
  for (std::size_t link = 0; link < rows_.size(); ++link) {
    classes += row_of(LinkId(link)) == link ? 1 : 0;
  }
  one_in_ = classes / (most_followed_links + 1) + 1;
}

void LinkHeat::on_cells(const CellTimes& times) {
  for (const Cell& cell : times.cells) {
    std::vector<std::vector<LinkLoad>> followed;  // By call.
    for (const TimedCall& call : cell.calls) {
      std::ranges::copy_if(call.loads, std::back_inserter(followed.emplace_back()),
                           [&](const LinkLoad& load) { return follows(load.link); });
    }
    for (const auto [row, call] : times.program.collectives) {
      if (call == replayed_call || followed[call].empty()) {
        continue;
      }
      const Time start = times.start[row * times.columns + cell.first_column];
      const Time end = start + std::ranges::max(cell.calls[call].ends);
      for (const LinkLoad& load : followed[call]) {
        spread(load, start, end);
      }
    }
  }
}

void LinkHeat::on_collective_start(const CollectiveStart& event) {
  open_[event.serial] = {event.time, event.loads};
}

void LinkHeat::on_collective_end(const CollectiveEnd& event) {
  const OpenLoads open = open_.extract(event.serial).mapped();
  for (const LinkLoad& load : open.loads) {
    spread(load, open.start, event.time);
  }
}

void LinkHeat::on_message(const MessageEvent& event) {
  for (const LinkId link : event.links) {
    spread({link, event.bytes}, event.sent, event.arrived);
  }
}

void LinkHeat::spread(LinkLoad load, Time start, Time end) {
  const auto bandwidth = static_cast<double>(cluster_.links[load.link.index()].bandwidth.count());
  if (end > start) {
    add(load.link, start, end,
        static_cast<double>(load.bytes.count()) / bandwidth / to_seconds(end - start));
  }
}

void LinkHeat::add(LinkId link, Time start, Time end, double utilisation) {
  if (utilisation <= 0 || !follows(link)) {
    return;
  }
  while (end > bin_width_ * static_cast<std::int64_t>(bins_)) {
    widen_bins();
  }
  std::vector<float>& row = rows_[link.index()];
  if (row.empty()) {
    row.resize(bins_);
    heated_.push_back(link);
  }
  const auto width = static_cast<double>(bin_width_.count());
  for (std::int64_t bin = start.count() / bin_width_.count(); bin_width_ * bin < end; ++bin) {
    const Time overlap = std::min(end, bin_width_ * (bin + 1)) - std::max(start, bin_width_ * bin);
    row[bin] += static_cast<float>(utilisation * static_cast<double>(overlap.count()) / width);
  }
}

void LinkHeat::widen_bins() {
  bin_width_ = bin_width_ * 2;
  for (const LinkId link : heated_) {
    std::vector<float>& row = rows_[link.index()];
    for (std::size_t bin = 0; bin < row.size(); ++bin) {
      row[bin] = 2 * bin < row.size() ? (row[2 * bin] + row[2 * bin + 1]) / 2 : 0;
    }
  }
}

std::vector<LinkId> LinkHeat::used_links() const {
  std::vector<double> totals(rows_.size());
  std::vector<LinkId> used;
  for (std::size_t link = 0; link < rows_.size(); ++link) {
    if (const std::size_t row = row_of(LinkId(link)); !rows_[row].empty()) {
      totals[link] =
          row < link ? totals[row] : std::accumulate(rows_[row].begin(), rows_[row].end(), 0.0);
      used.emplace_back(link);
    }
  }
  std::ranges::stable_sort(used, std::greater(), [&](LinkId link) { return totals[link.index()]; });
  return used;
}

}  // namespace rankcast
