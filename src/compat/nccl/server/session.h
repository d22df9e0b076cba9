#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compat/nccl/server/exchanges.h"
#include "compat/nccl/server/omissions.h"
#include "compat/nccl/server/settings.h"

namespace rankcast::live {

using HostClock = std::chrono::steady_clock;

struct SessionOptions {
  const Cluster& cluster;
  Rules rules;
  std::uint32_t gpus = 0;
  bool moves_data = true;
  /// Called when the first communicator is made.
  std::function<collectives::SelectorOptions(const LibrarySettings&)> selection;
  /// Told at once if the host may run out of memory.
  std::function<void(const std::string&)> notice;
};

/// How sure it is that the threads that wait will wait for ever.
enum class Outlook : std::uint8_t {
  open,     ///< None waits, or work is under way.
  unknown,  ///< They wait for a call that a running thread may yet make.
  blocked,  ///< They wait for calls whose usual threads are waiting too.
  doomed,   ///< They wait for a rank that has gone.
};

/// The simulated GPUs of one program. It answers requests, and knows nothing of sockets.
class Session {
 public:
  using Respond = std::function<void(ThreadId, const wire::Reply&)>;

  Session(SessionOptions options, Warnings& warnings, Respond respond);

  /// A request that waits is answered by a later advance().
  void handle(const Envelope& envelope);
  void end_thread(ThreadId thread);
  void end_process(pid_t process);
  /// Simulates as far as the waiting threads need, and answers those that can go on.
  void advance();

  [[nodiscard]] Outlook outlook();
  /// Since a thread last did anything but ask again.
  [[nodiscard]] HostClock::duration quiet_for() const { return HostClock::now() - last_news_; }
  /// The last way out of a hang; see Exchanges::release_held_sends.
  bool release_held_sends();
  /// Throws the Error that says who waits for whom.
  [[noreturn]] void report_hang(const std::string& remedy) const;
  /// Once the program has ended. Throws an Error if it left a call unmatched or in an open group,
  /// or launched a kernel.
  Workload finish(std::uint32_t least_ranks);

 private:
  struct Wait {
    Rank gpu;
    OpId operation;
    const Member* member = nullptr;  ///< If set, it waits for this to form.
    std::optional<HostClock::time_point> gives_up;
  };
  struct Thread {
    std::optional<Wait> wait;
    HostClock::time_point last_active;
    bool uses_nccl = false;
    bool drives_gpu = false;
    std::map<std::vector<OpId>, OpId> asked;  ///< What it has polled, and the join of that.
  };

  std::optional<wire::Reply> dispatch(const Envelope& envelope);
  std::optional<wire::Reply> await(const Envelope& envelope, Rank gpu,
                                   std::vector<OpId> operations);
  std::optional<wire::Reply> poll(ThreadId id, Rank gpu, std::vector<OpId> operations);
  wire::Reply allocate(const Envelope& envelope);
  wire::Reply queue_work(const Envelope& envelope);
  wire::Reply join(const Envelope& envelope);
  wire::Reply shrink(const Envelope& envelope);
  wire::Reply leave(const wire::Request& request);
  std::optional<wire::Reply> event_time(const Envelope& envelope);
  void note_hidden_wait(const Envelope& envelope);
  void launch_group(const Envelope& envelope);
  void note_open_group(const Envelope& envelope);
  wire::Reply estimate(std::span<const wire::Call> calls);
  void configure(LibrarySettings settings, std::int64_t ranks);
  void check_choices(std::span<const wire::Call> calls);
  Member& used_member(const Envelope& envelope);

  void respond(ThreadId thread, wire::Reply reply);
  void answer_waits();
  [[nodiscard]] bool awaits_operation() const;
  [[nodiscard]] bool may_advance_to(Time instant) const;
  [[nodiscard]] std::vector<Stall> stalls() const;

  SessionOptions options_;
  Warnings& warnings_;
  Respond respond_;
  Graph graph_;
  Streams streams_;
  Memory memory_;
  Communicators communicators_;
  Omissions omissions_;
  LibrarySettings settings_;
  collectives::SelectorOptions selection_;
  std::optional<Timer> timer_;
  std::optional<Exchanges> exchanges_;
  std::map<ThreadId, Thread> threads_;
  /// The size of the graph at each process's last call that may let it wait unseen.
  std::map<pid_t, std::size_t> hidden_waits_;
  std::set<OpId> untimed_events_;  ///< Their time was refused, and not asked for again.
  HostClock::time_point last_news_ = HostClock::now();
  std::optional<std::string> launched_kernel_;
};

}  // namespace rankcast::live
