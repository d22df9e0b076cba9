#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "engine/contract/observer.h"

namespace rankcast {

/// Adds up the rates on each link, and reports their changes in the order of time.
class LinkMeter {
 public:
  LinkMeter(std::size_t links, Observer& observer);

  [[nodiscard]] bool enabled() const { return enabled_; }
  void change(Time time, std::span<const LinkId> links, Rate difference);
  void carry(Time from, Time until, std::span<const LinkId> links, Rate rate);

  void report_before(Time time) {
    if (!changes_.empty()) {
      report(time);
    }
  }

 private:
  void report(Time before);

  Observer& observer_;
  bool enabled_;
  std::vector<Rate> rates_;
  std::map<std::pair<Time, LinkId>, Rate> changes_;
};

}  // namespace rankcast
