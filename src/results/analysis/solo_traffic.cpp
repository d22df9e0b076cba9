#include "results/analysis/solo_traffic.h"

#include <algorithm>
#include <set>

#include "base/random.h"
#include "engine/contract/swept_run.h"
#include "plan/outline.h"

namespace rankcast {

std::size_t SoloTraffic::KeyHash::operator()(const Key& key) const {
  return mix_bits(key.second * 0x9e37'79b9'7f4a'7c15 + key.first);
}

void SoloTraffic::add(Means& means, Key key, Time time) {
  Mean& mean = means[key];
  mean.sum += time.count();
  ++mean.count;
}

Time SoloTraffic::mean_of(const Means& means, Key key) {
  const auto found = means.find(key);
  return found == means.end() || found->second.count == 0
             ? Time::max()
             : Time(static_cast<std::int64_t>(found->second.sum / found->second.count));
}

SoloTraffic::Key SoloTraffic::note_call(GroupId group, const plan::Schedule* schedule,
                                        std::span<const LinkLoad> loads) {
  const Key key{group.index(), reinterpret_cast<std::uintptr_t>(schedule)};
  if (collectives_.try_emplace(key).second) {
    schedules_[group].push_back(schedule);
    for (const LinkLoad& load : loads) {
      is_used_[load.link.index()] = true;
    }
  }
  return key;
}

void SoloTraffic::on_cells(const CellTimes& times) {
  for (const Cell& cell : times.cells) {
    for (const TimedCall& call : cell.calls) {
      add(collectives_, note_call(cell.group, call.schedule.get(), call.loads),
          std::ranges::max(call.ends));
    }
  }
}

void SoloTraffic::on_collective_start(const CollectiveStart& event) {
  if (event.schedule != nullptr) {
    open_[event.serial] = {note_call(event.group, event.schedule, event.loads), event.time};
  }
}

void SoloTraffic::on_collective_end(const CollectiveEnd& event) {
  if (const auto open = open_.find(event.serial); open != open_.end()) {
    add(collectives_, open->second.first, event.time - open->second.second);
    open_.erase(open);
  }
}

void SoloTraffic::on_message(const MessageEvent& event) {
  add(messages_, {event.from.index(), event.bytes.count()}, event.arrived - event.sent);
  for (const LinkId link : event.links) {
    is_used_[link.index()] = true;
  }
}

std::vector<LinkId> SoloTraffic::used_links() const {
  std::vector<LinkId> links;
  for (std::size_t link = 0; link < is_used_.size(); ++link) {
    if (is_used_[twins_ ? twins_->of_link[link].index() : link]) {
      links.emplace_back(link);
    }
  }
  return links;
}

std::span<const plan::Schedule* const> SoloTraffic::schedules_of(GroupId group) const {
  const auto found = schedules_.find(twins_ ? twins_->of_group[group.index()] : group);
  return found == schedules_.end() ? std::span<const plan::Schedule* const>() : found->second;
}

bool SoloTraffic::has_empty_transfer() const {
  std::set<const plan::Schedule*> distinct;
  for (const auto& [group, schedules] : schedules_) {
    distinct.insert(schedules.begin(), schedules.end());
  }
  return std::ranges::any_of(distinct, [](const plan::Schedule* schedule) {
    const plan::Schedule& full = schedule->outline ? *schedule->outline->in_full() : *schedule;
    return std::ranges::any_of(full.ops, [](const plan::Op& op) {
      return op.kind == plan::OpKind::transfer && op.amount == 0;
    });
  });
}

Time SoloTraffic::time_of(GroupId group, const plan::Schedule* schedule) const {
  return mean_of(collectives_, {(twins_ ? twins_->of_group[group.index()] : group).index(),
                                reinterpret_cast<std::uintptr_t>(schedule)});
}

Time SoloTraffic::time_of(Rank from, Bytes bytes) const {
  return mean_of(messages_,
                 {(twins_ ? twins_->of_rank[from.index()] : from).index(), bytes.count()});
}

}  // namespace rankcast
