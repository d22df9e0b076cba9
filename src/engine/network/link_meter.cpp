#include "engine/network/link_meter.h"

namespace rankcast {

LinkMeter::LinkMeter(std::size_t links, Observer& observer)
    : observer_(observer), enabled_(observer.wants_link_rates()), rates_(enabled_ ? links : 0) {}

void LinkMeter::change(Time time, std::span<const LinkId> links, Rate difference) {
  for (const LinkId link : links) {
    changes_[{time, link}] += difference;
  }
}

void LinkMeter::carry(Time from, Time until, std::span<const LinkId> links, Rate rate) {
  if (from < until) {
    change(from, links, rate);
    change(until, links, Rate() - rate);
  }
}

void LinkMeter::report(Time before) {
  while (!changes_.empty() && changes_.begin()->first.first < before) {
    const auto [when_and_where, difference] = *changes_.begin();
    const auto [time, link] = when_and_where;
    changes_.erase(changes_.begin());
    if (difference != Rate()) {
      rates_[link.index()] += difference;
      observer_.on_link({time, link, rates_[link.index()]});
    }
  }
}

}  // namespace rankcast
