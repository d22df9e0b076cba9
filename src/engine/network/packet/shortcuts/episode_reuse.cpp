// An *episode* runs from a message that finds the fabric at rest until it is at rest again: empty,
// and with every sender back at its full rate. Its outcome depends on its own messages alone, so
// one that has been simulated is played back while the engine posts the same messages at the same
// offsets. The fabric's clock waits at the start meanwhile, and if the engine does anything else,
// the episode is simulated after all.

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "engine/network/packet/driver.h"

namespace rankcast::packet {
namespace {

constexpr std::size_t most_episodes = 256;
constexpr std::size_t most_messages_in_one = 1 << 16;
constexpr std::size_t most_messages_in_all = 1 << 18;

/// All times count from its start.
struct Episode {
  struct Message {
    Time time;
    Bytes bytes;
    Rate limit;
    /// Its QueuePair, or where that lasts for one message, the place of its circuit in `ports`.
    std::uint32_t connection = 0;
    bool reports_sent = false;
  };

  std::vector<Message> messages;
  std::vector<PortId> ports;
  std::vector<MessageNotice> notices;  ///< By time. Each id indexes `messages`.
  Time length;
  Time next_change;  ///< Of cables, on the engine's clock.
  std::uint64_t hops = 0;
  std::vector<PauseEvent> pauses;
  std::vector<std::pair<PortId, std::uint64_t>> marks;
};

class EpisodeReuse final : public PacketDriver {
 public:
  EpisodeReuse(PacketFabric& fabric, std::unique_ptr<PacketDriver> driver)
      : fabric_(fabric),
        state_(fabric.state),
        record_(state_.record),
        driver_(std::move(driver)),
        marks_(state_.ports.size()) {}

  void reach(Time now) override {
    if (phase_ == Phase::playing) {
      play_until(now);
    }
    if (phase_ != Phase::playing) {
      note_notices([&] { driver_->reach(now); });
    }
  }

  void post(std::uint32_t pair, const WorkRequest& request, Time now) override {
    if (phase_ == Phase::simulating && empty_since_ != Time::max()) {
      try_to_end_episode(now);
    }
    if (phase_ == Phase::at_rest) {
      begin_episode(now);
    }
    const Post post{now, pair, request};
    if (phase_ == Phase::playing) {
      std::erase_if(candidates_, [&](const Episode* episode) { return !expects(*episode, post); });
      if (!candidates_.empty()) {
        played_.push_back(post);
        return;
      }
      simulate_played(now);
    }
    simulate(post);
  }

  Time close(Time now) override {
    if (phase_ == Phase::playing) {
      std::erase_if(candidates_,
                    [&](const Episode* episode) { return next_post(*episode) <= now; });
      if (!candidates_.empty()) {
        const Episode& episode = *candidates_.front();
        const auto notice = first_notice_after(episode, now);
        return std::min(next_post(episode),
                        start_ + (notice == episode.notices.end() ? episode.length : notice->time));
      }
      simulate_played(now);
    }
    Time next;
    note_notices([&] { next = driver_->close(now); });
    empty_since_ = next == Time::max() ? std::min(empty_since_, now) : Time::max();
    return next;
  }

 private:
  enum class Phase : std::uint8_t { at_rest, playing, simulating };
  struct Post {
    Time time;
    std::uint32_t pair = 0;
    WorkRequest request;
  };

  [[nodiscard]] std::span<const PortId> circuit_of(std::uint32_t pair) const {
    return state_.pairs[pair].whole_circuit();
  }

  void begin_episode(Time now) {
    start_ = played_until_ = now;
    const Time change = state_.next_change_after(now - record_.skipped);
    present_ = {.next_change = change == Time::max() ? change : change + record_.skipped,
                .hops = record_.hops};
    first_pause_ = record_.pause_events.size();
    mishaps_ = record_.resent_packets + record_.timeouts;
    is_recordable_ = true;
    state_.has_dropped = false;
    played_.clear();
    candidates_.clear();
    for (const Episode& episode : episodes_) {
      const Time end = now + episode.length;
      if (episode.next_change == present_.next_change && end < episode.next_change &&
          !fabric_.switches.sampler.begins_before(end)) {
        candidates_.push_back(&episode);
      }
    }
    phase_ = Phase::playing;
  }

  // Playing.

  [[nodiscard]] Time next_post(const Episode& episode) const {
    return played_.size() < episode.messages.size() ? start_ + episode.messages[played_.size()].time
                                                    : Time::max();
  }

  [[nodiscard]] bool expects(const Episode& episode, const Post& post) const {
    if (next_post(episode) != post.time) {
      return false;
    }
    const Episode::Message& message = episode.messages[played_.size()];
    if (message.bytes != post.request.bytes || message.limit != post.request.limit ||
        message.reports_sent != post.request.reports_sent) {
      return false;
    }
    if (!state_.rules.mimics_ns3) {
      return message.connection == post.pair;
    }
    const std::span<const PortId> circuit = circuit_of(post.pair);
    const auto recorded = std::span(episode.ports).subspan(message.connection);
    return std::ranges::mismatch(circuit, recorded).in1 == circuit.end();
  }

  [[nodiscard]] std::vector<MessageNotice>::const_iterator first_notice_after(
      const Episode& episode, Time time) const {
    return std::ranges::upper_bound(episode.notices, time - start_, {}, &MessageNotice::time);
  }

  void play_until(Time now) {
    const Episode& episode = *candidates_.front();
    for (const MessageNotice& notice :
         std::span(first_notice_after(episode, played_until_), first_notice_after(episode, now))) {
      state_.notices.push_back(
          {start_ + notice.time, played_[notice.id].request.id, notice.has_arrived});
    }
    played_until_ = now;
    const auto ended = std::ranges::find_if(candidates_, [&](const Episode* candidate) {
      return next_post(*candidate) == Time::max() && start_ + candidate->length <= now;
    });
    if (ended != candidates_.end()) {
      finish_playing(**ended);
    }
  }

  void finish_playing(const Episode& episode) {
    ++record_.reused_episodes;
    record_.hops += episode.hops;
    for (PauseEvent pause : episode.pauses) {
      pause.time += start_;
      record_.pause_events.push_back(pause);
    }
    for (const auto& [port, marks] : episode.marks) {
      record_.ports[port].marks += marks;
      marks_[port] += marks;
    }
    if (state_.rules.mimics_ns3) {
      for (const Post& post : played_) {
        state_.release(post.pair);
      }
    }
    phase_ = Phase::at_rest;
  }

  /// Takes the fabric from the episode's start to `now`, which it leaves open.
  void simulate_played(Time now) {
    phase_ = Phase::simulating;
    const auto known = std::ssize(state_.notices);
    auto post = played_.begin();
    for (Time time = start_;;) {
      note_notices([&] { driver_->reach(time); });
      for (; post != played_.end() && post->time == time; ++post) {
        simulate(*post);
      }
      if (time == now) {
        break;
      }
      Time next;
      note_notices([&] { next = driver_->close(time); });
      time = std::min(next, post == played_.end() ? now : post->time);
    }
    const auto given = std::remove_if(state_.notices.begin() + known, state_.notices.end(),
                                      [&](const MessageNotice& one) { return one.time <= now; });
    state_.notices.erase(given, state_.notices.end());
  }

  // Simulating.

  void simulate(const Post& post) {
    empty_since_ = Time::max();
    is_recordable_ = is_recordable_ && present_.messages.size() < most_messages_in_one;
    std::uint32_t connection = post.pair;
    if (!state_.rules.mimics_ns3) {
      note_use(post.pair);
    } else if (is_recordable_) {
      connection = static_cast<std::uint32_t>(present_.ports.size());
      std::ranges::copy(circuit_of(post.pair), std::back_inserter(present_.ports));
    }
    if (const WorkRequest& request = post.request; is_recordable_) {
      message_of_.resize(std::max<std::size_t>(message_of_.size(), request.id + 1));
      message_of_[request.id] = static_cast<std::uint32_t>(present_.messages.size());
      present_.messages.push_back(
          {post.time - start_, request.bytes, request.limit, connection, request.reports_sent});
    }
    note_notices([&] { driver_->post(post.pair, post.request, post.time); });
  }

  void note_use(std::uint32_t pair) {
    is_used_.resize(std::max<std::size_t>(is_used_.size(), pair + 1));
    if (!is_used_[pair]) {
      is_used_[pair] = true;
      used_.push_back(pair);
    }
  }

  template <typename Step>
  void note_notices(const Step& step) {
    const std::size_t known = state_.notices.size();
    step();
    for (std::size_t i = known; is_recordable_ && i < state_.notices.size(); ++i) {
      const MessageNotice& notice = state_.notices[i];
      present_.notices.push_back(
          {notice.time - start_, message_of_[notice.id], notice.has_arrived});
    }
  }

  void try_to_end_episode(Time now) {
    for (; !used_.empty(); used_.pop_back()) {
      const Time rest = fabric_.nics.comes_to_rest(used_.back(), now - record_.skipped);
      if (rest == Time::max()) {
        return;
      }
      present_.length = std::max(present_.length, rest + record_.skipped - start_);
      is_used_[used_.back()] = false;
    }
    phase_ = Phase::at_rest;
    present_.length = std::max(present_.length, empty_since_ - start_);
    collect_marks();
    if (is_recordable_ && !state_.has_dropped && start_ + present_.length < present_.next_change &&
        mishaps_ == record_.resent_packets + record_.timeouts) {
      keep_episode();
    }
  }

  void collect_marks() {
    const bool has_marks = std::exchange(state_.has_marked, false);
    for (PortId port = 0; has_marks && port < marks_.size(); ++port) {
      const std::uint64_t total = record_.ports[port].marks;
      if (const std::uint64_t before = std::exchange(marks_[port], total); before < total) {
        present_.marks.emplace_back(port, total - before);
      }
    }
  }

  void keep_episode() {
    std::ranges::sort(present_.notices, {}, &MessageNotice::time);
    present_.hops = record_.hops - present_.hops;
    for (PauseEvent pause : std::span(record_.pause_events).subspan(first_pause_)) {
      pause.time -= start_;
      present_.pauses.push_back(pause);
    }
    kept_messages_ += present_.messages.size() + present_.pauses.size();
    episodes_.push_front(std::move(present_));
    while (episodes_.size() > most_episodes || kept_messages_ > most_messages_in_all) {
      kept_messages_ -= episodes_.back().messages.size() + episodes_.back().pauses.size();
      episodes_.pop_back();
    }
  }

  PacketFabric& fabric_;
  FabricState& state_;
  PacketRecord& record_;
  std::unique_ptr<PacketDriver> driver_;
  std::deque<Episode> episodes_;  ///< The latest first.
  std::size_t kept_messages_ = 0;
  Phase phase_ = Phase::at_rest;
  Time start_;

  std::vector<const Episode*> candidates_;  ///< Those that began as this one has.
  std::vector<Post> played_;
  Time played_until_;

  Episode present_;
  bool is_recordable_ = false;
  Time empty_since_ = Time::max();
  std::vector<std::uint32_t> message_of_;  ///< By the id of a request.
  std::vector<std::uint32_t> used_;        ///< The lasting connections that may not be at rest.
  std::vector<bool> is_used_;
  // The record's counts when the episode began.
  std::vector<std::uint64_t> marks_;
  std::size_t first_pause_ = 0;
  std::uint64_t mishaps_ = 0;
};

}  // namespace

std::unique_ptr<PacketDriver> reusing_episodes(PacketFabric& fabric,
                                               std::unique_ptr<PacketDriver> driver) {
  const TransportRules& rules = fabric.state.rules;
  // Losses and trimming draw on the time, telemetry counts from the start of the run, and a lasting
  // connection remembers what its ACKs said.
  const bool forgets = rules.mimics_ns3 ? rules.control.signal < ControlSignal::hop_samples &&
                                              rules.conventions.receiver_holds == 0
                                        : rules.restarts_at_rest();
  if (!forgets || rules.given.loss > 0 || !rules.given.lossy_cables.empty()) {
    return driver;
  }
  return std::make_unique<EpisodeReuse>(fabric, std::move(driver));
}

}  // namespace rankcast::packet
