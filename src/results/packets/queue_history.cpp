#include "results/packets/queue_history.h"

#include <algorithm>
#include <cstdint>

namespace rankcast {

void QueueHistory::add(std::span<const QueueSample> samples) {
  for (const QueueSample& sample : samples) {
    while (sample.time >= bin_width_ * std::int64_t{most_bins}) {
      widen();
    }
    const auto bin = static_cast<std::size_t>(sample.time.count() / bin_width_.count());
    std::vector<float>& bins = bins_[sample.port];
    bins.resize(std::max(bins.size(), bin + 1));
    bins[bin] = std::max(bins[bin], static_cast<float>(sample.bytes.count()));
  }
}

void QueueHistory::widen() {
  bin_width_ = bin_width_ * 2;
  for (auto& [port, bins] : bins_) {
    for (std::size_t bin = 0; bin < bins.size(); bin += 2) {
      bins[bin / 2] = std::max(bins[bin], bins[std::min(bin + 1, bins.size() - 1)]);
    }
    bins.resize((bins.size() + 1) / 2);
  }
}

std::span<const float> QueueHistory::of(PortId port) const {
  const auto found = bins_.find(port);
  return found == bins_.end() ? std::span<const float>() : found->second;
}

}  // namespace rankcast
