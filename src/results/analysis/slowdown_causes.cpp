#include "results/analysis/slowdown_causes.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rankcast {
namespace {

/// Sums of doubles that should be equal differ by less than this share.
constexpr double rounding = 1e-6;

/// The largest first, and those that differ only by rounding in the order of their keys.
template <typename Key>
std::vector<std::pair<Key, double>> ranked(const std::map<Key, double>& amounts) {
  std::vector<std::pair<Key, double>> list(amounts.begin(), amounts.end());
  std::ranges::stable_sort(list, std::greater<>(),
                           [](const auto& entry) { return static_cast<float>(entry.second); });
  return list;
}

}  // namespace

/// The bytes that have crossed a link, over time.
class SlowdownCauses::ByteCurve {
 public:
  void add(Time start, Time end, Bytes bytes) {
    const double rate =
        static_cast<double>(bytes.count()) / static_cast<double>((end - start).count());
    points_.push_back({start, rate, 1});
    points_.push_back({end, -rate, -1});
  }

  /// Turns the changes of rate into rates.
  void integrate() {
    std::ranges::sort(points_, {}, &Point::time);
    for (std::size_t i = 1; i < points_.size(); ++i) {
      points_[i].bytes = points_[i - 1].bytes_by(points_[i].time);
      points_[i].open += points_[i - 1].open;
      points_[i].rate = points_[i].open == 0 ? 0 : points_[i].rate + points_[i - 1].rate;
    }
  }

  [[nodiscard]] double between(Time start, Time end) const { return by(end) - by(start); }

 private:
  struct Point {
    Time time;
    double rate = 0;  ///< In bytes a picosecond.
    std::int32_t open = 0;
    double bytes = 0;

    [[nodiscard]] double bytes_by(Time later) const {
      return bytes + rate * static_cast<double>((later - time).count());
    }
  };

  [[nodiscard]] double by(Time time) const {
    const auto next = std::ranges::upper_bound(points_, time, {}, &Point::time);
    return next == points_.begin() ? 0 : next[-1].bytes_by(time);
  }

  std::vector<Point> points_;
};

struct SlowdownCauses::LinkCurves {
  ByteCurve all;
  std::map<std::uint32_t, ByteCurve> by_job;
};

SlowdownCauses::SlowdownCauses(const RunView& run, std::vector<const SoloTraffic*> alone)
    : run_(run),
      alone_(std::move(alone)),
      users_(run.cluster.links.size()),
      link_copies_(users_.size(), 1),
      traffic_(alone_.size()) {
  for (const SoloTraffic* job : alone_) {
    for (const LinkId link : job->used_links()) {
      users_[link.index()] += run.cluster.links[link.index()].never_full ? 0 : 1;
    }
  }
}

SlowdownCauses::~SlowdownCauses() = default;

void SlowdownCauses::on_fold(const std::shared_ptr<const Twins>& twins) {
  twins_ = twins;
  std::ranges::fill(link_copies_, 0);
  for (const LinkId twin : twins->of_link) {
    ++link_copies_[twin.index()];
  }
}

void SlowdownCauses::on_collective_start(const CollectiveStart& event) {
  if (event.loads.empty()) {
    return;
  }
  const auto [shared, is_new] = shared_loads_.try_emplace(event.loads.data());
  if (is_new) {
    std::ranges::copy_if(event.loads, std::back_inserter(shared->second),
                         [&](const LinkLoad& load) { return users_[load.link.index()] > 1; });
  }
  if (shared->second.empty()) {
    return;
  }
  const std::uint32_t job = run_.job_of(event.members.front());
  const GroupId own(event.group.index() - run_.jobs[job].first_group);
  open_[event.serial] = {.job = job,
                         .start = event.time,
                         .alone = alone_[job]->time_of(own, event.schedule),
                         .copies = twins_ ? twins_->group_copies[event.group.index()] : 1.0,
                         .loads = &shared->second};
}

void SlowdownCauses::on_collective_end(const CollectiveEnd& event) {
  if (const auto open = open_.extract(event.serial); open && open.mapped().start < event.time) {
    traffic_[open.mapped().job].emplace_back(open.mapped()).end = event.time;
  }
}

void SlowdownCauses::on_message(const MessageEvent& event) {
  const auto is_shared = [&](LinkId link) { return users_[link.index()] > 1; };
  if (event.arrived == event.sent || std::ranges::none_of(event.links, is_shared)) {
    return;
  }
  const auto [loads, is_new] = message_loads_.try_emplace({event.from, {event.to, event.bytes}});
  if (is_new) {
    std::map<LinkId, Bytes> bytes;  // A folded message may list a link several times.
    for (const LinkId link : event.links) {
      bytes[link] += event.bytes;
    }
    for (const auto& [link, sum] : bytes) {
      if (is_shared(link)) {
        loads->second.push_back({link, sum});
      }
    }
  }
  const std::uint32_t job = run_.job_of(event.from);
  const Rank own(event.from.index() - run_.jobs[job].first_rank);
  traffic_[job].push_back({job, event.sent, event.arrived, alone_[job]->time_of(own, event.bytes),
                           twins_ ? twins_->rank_copies[event.from.index()] : 1.0, &loads->second});
}

void SlowdownCauses::draw_curves() {
  curves_.resize(users_.size());
  for (const std::vector<Traffic>& of_job : traffic_) {
    for (const Traffic& traffic : of_job) {
      for (const auto [link, bytes] : *traffic.loads) {
        std::unique_ptr<LinkCurves>& curves = curves_[link.index()];
        if (!curves) {
          curves = std::make_unique<LinkCurves>();
        }
        curves->all.add(traffic.start, traffic.end, bytes);
        curves->by_job[traffic.job].add(traffic.start, traffic.end, bytes);
      }
    }
  }
  for (const std::unique_ptr<LinkCurves>& curves : curves_) {
    if (curves) {
      curves->all.integrate();
      std::ranges::for_each(curves->by_job, [](auto& entry) { entry.second.integrate(); });
    }
  }
}

void SlowdownCauses::blame(const Traffic& traffic,
                           std::map<LinkId, std::map<std::uint32_t, double>>& blames) {
  struct Suspect {
    LinkId link;
    double fullness = 0;
    double own_bytes = 0;  ///< On all links of its class.
    double foreign_bytes = 0;
  };
  std::vector<Suspect> suspects;
  double fullest = 0;
  for (const auto [link, bytes] : *traffic.loads) {
    const LinkCurves& curves = *curves_[link.index()];
    const double all = curves.all.between(traffic.start, traffic.end);
    const double foreign = all - curves.by_job.at(traffic.job).between(traffic.start, traffic.end);
    if (bytes > Bytes() && foreign > rounding * all) {
      const auto bandwidth =
          static_cast<double>(run_.cluster.links[link.index()].bandwidth.count());
      suspects.push_back({link, all / bandwidth,
                          static_cast<double>(bytes.count()) * link_copies_[link.index()],
                          foreign});
      fullest = std::max(fullest, all / bandwidth);
    }
  }
  std::erase_if(suspects,
                [&](const Suspect& one) { return one.fullness < fullest * (1 - rounding); });
  double own_bytes = 0;
  for (const Suspect& suspect : suspects) {
    own_bytes += suspect.own_bytes;
  }
  const double delay = to_nanoseconds(traffic.end - traffic.start - traffic.alone) * traffic.copies;
  for (const Suspect& suspect : suspects) {
    for (const auto& [other, curve] : curves_[suspect.link.index()]->by_job) {
      const double share = curve.between(traffic.start, traffic.end) / suspect.foreign_bytes;
      if (other != traffic.job && share > rounding) {
        blames[suspect.link][other] += delay * share * suspect.own_bytes / own_bytes;
      }
    }
  }
}

void SlowdownCauses::explain(std::size_t job, double delay_ns, JobResult& result) {
  result.slowed_by.clear();
  result.slowed_at.clear();
  result.slowing_links = 0;
  if (delay_ns <= 0) {
    return;
  }
  if (curves_.empty()) {
    draw_curves();
  }
  std::map<LinkId, std::map<std::uint32_t, double>> blames;
  for (const Traffic& traffic : traffic_[job]) {
    if (traffic.end - traffic.start > traffic.alone) {
      blame(traffic, blames);
    }
  }
  std::map<std::uint32_t, double> by_job;
  std::map<LinkId, double> by_link;
  double total = 0;
  const auto twin_of = [&](LinkId link) { return twins_ ? twins_->of_link[link.index()] : link; };
  for (LinkId link(0); link.index() < users_.size(); link = LinkId(link.index() + 1)) {
    const auto found = users_[link.index()] > 1 ? blames.find(twin_of(link)) : blames.end();
    if (found == blames.end()) {
      continue;
    }
    for (const auto& [other, of_class] : found->second) {
      const double amount = of_class / link_copies_[found->first.index()];
      by_job[other] += amount;
      by_link[link] += amount;
      total += amount;
    }
  }
  for (const auto& [other, amount] : ranked(by_job)) {
    result.slowed_by.push_back({run_.jobs[other].name, delay_ns * amount / total});
  }
  constexpr std::size_t most_links = 16;
  result.slowing_links = by_link.size();
  for (const auto& [link, amount] : ranked(by_link)) {
    if (result.slowed_at.size() == most_links) {
      break;
    }
    result.slowed_at.push_back({run_.link_name(link), delay_ns * amount / total});
    for (const auto& [other, share] : ranked(blames.at(twin_of(link)))) {
      result.slowed_at.back().jobs.push_back(run_.jobs[other].name);
    }
  }
}

}  // namespace rankcast
