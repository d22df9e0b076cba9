#include "compat/capture/director.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <thread>

#include "base/io/paths.h"

namespace rankcast::recording {
namespace {

class Director {
 public:
  Director(const CaptureSetting& setting, const std::function<void(Rank)>& on_start,
           Warnings& warnings)
      : on_start_(on_start),
        survey_(setting.ranks, setting.all_ranks, warnings),
        commons_{setting, survey_, signals_, folder_.path(), warnings, {}} {}

  Captured run() {
    for (start_wanted(); !running_.empty(); start_wanted()) {
      std::vector<live::Switchboard*> boards;
      boards.reserve(running_.size());
      for (auto& [rank, process] : running_) {
        boards.push_back(&process.board());
      }
      if (live::Switchboard::take_turn(boards, signals_.descriptor())) {
        collect_ended();
      }
      answer_waits();
    }
    return {assemble(survey_, commons_.setting.ranks), commons_.torch_version};
  }

 private:
  [[nodiscard]] std::size_t busy() const {
    return std::ranges::count_if(running_,
                                 [](const auto& entry) { return !entry.second.awaited(); });
  }

  void start(Rank rank) {
    on_start_(rank);
    running_.try_emplace(rank, rank, commons_);
  }

  void start_wanted() {
    // Each takes about 1 GB.
    static const std::size_t most_busy = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
    for (const Rank rank : survey_.wanted()) {
      if (busy() >= most_busy) {
        break;
      }
      if (!running_.contains(rank)) {
        start(rank);
      }
    }
  }

  void collect_ended() {
    signals_.take();
    if (signals_.interrupted()) {
      refuse("capture", "it was interrupted", "");
    }
    for (auto entry = running_.begin(); entry != running_.end();) {
      if (SharedOutcome outcome = entry->second.outcome_if_ended()) {
        survey_.add(entry->first, std::move(outcome));
        entry = running_.erase(entry);
      } else {
        ++entry;
      }
    }
  }

  [[nodiscard]] bool has_left(Rank rank, const AwaitedValue& value) const {
    return path_exists(fmt::format("{}/{}-{}", folder_.path(), rank.index(), value.name));
  }

  /// The peer's own value is best, and next that of the rank that stands for it. If neither has
  /// been run, the peer is. An invalid rank means that none will come, and nothing means not yet.
  std::optional<Rank> source_of(const AwaitedValue& value) {
    const SharedOutcome stand_in = survey_.expected_of(value.peer);
    if (has_left(value.peer, value)) {
      return value.peer;
    }
    if (stand_in) {
      return has_left(stand_in->step.rank, value) ? stand_in->step.rank : Rank();
    }
    if (!running_.contains(value.peer)) {
      start(value.peer);
    }
    return std::nullopt;
  }

  void answer_waits() {
    for (auto& [rank, process] : running_) {
      if (const auto source = process.awaited() ? source_of(*process.awaited()) : std::nullopt) {
        process.answer(*source);
      }
    }
    if (!running_.empty() && busy() == 0) {
      running_.begin()->second.answer(Rank());
    }
  }

  const std::function<void(Rank)>& on_start_;
  live::Signals signals_;
  live::PrivateFolder folder_;
  Survey survey_;
  CaptureCommons commons_;
  std::map<Rank, RankProcess> running_;
};

}  // namespace

Captured capture_ranks(const CaptureSetting& setting, const std::function<void(Rank)>& on_start,
                       Warnings& warnings) {
  return Director(setting, on_start, warnings).run();
}

}  // namespace rankcast::recording
