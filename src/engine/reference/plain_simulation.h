#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>
#include <tuple>

#include "engine/contract/deadlock.h"
#include "engine/reference/plain_collective.h"
#include "engine/reference/reference.h"

namespace rankcast::reference {

/// The rules of docs/model.md, one by one, over ordered maps.
class PlainSimulation {
 public:
  PlainSimulation(const Cluster& cluster, std::span<const Group> groups,
                  std::span<const RankProgram> rank_programs, const Rules& rules, Planner& planner,
                  Observer& observer);

  void run();

 private:
  enum class Queue { cpu, compute, communication, none };

  struct Task {
    NodeRef ref;
    const RankProgram* rank_program = nullptr;
    const Node* node = nullptr;
    Time cost;
    std::size_t waits_for = 1;  ///< Its dependencies, and its rank program's start.
    std::vector<Task*> successors;
    std::uint32_t number = 0;  ///< Among the rank's like collectives, sends or receives.
    Time reached;
    bool finished = false;
  };
  struct Meeting {
    std::map<std::uint32_t, Task*> tasks;  ///< By member.
    std::set<std::uint32_t> started;
    std::size_t finished = 0;
    std::uint64_t serial = 0;
    const Task* leader = nullptr;
    PlainCollective* lanes = nullptr;
  };
  struct Letter {
    Task* send = nullptr;
    Task* receive = nullptr;
    bool cleared = false;
    bool arrived = false;
  };
  using MeetingKey = std::pair<GroupId, std::uint32_t>;
  using LetterKey = std::tuple<Rank, Rank, std::int64_t, std::uint32_t>;

  // plain_simulation.cpp: graphs, queues, compute and memory.
  void add_tasks(RankProgramId rank_program);
  [[nodiscard]] Queue queue_of(const Task& task) const;
  void report(const Task& task, NodePhase phase);
  void release(Task& task);
  void begin(Task& task);
  void begin_gpu_compute(Task& task);
  void run_for(Task& task, Time duration);
  void finish(Task& task);
  void settle();
  bool queues_choose();
  [[nodiscard]] std::uint32_t server_of(const Task& task) const;
  [[nodiscard]] Time memory_time(const Task& task) const;
  bool servers_choose();

  // plain_communication.cpp: collectives, sends and receives.
  void reach_collective(Task& task);
  bool communicators_choose();
  void start_members(const MeetingKey& key, Meeting& meeting);
  void report_start(const MeetingKey& key, const Meeting& meeting);
  void end_member(const MeetingKey& key, std::uint32_t member);
  Letter& letter_of(const Task& task);
  void start_send(Task& task);
  void post_receive(Task& task);
  void send_payload(Letter& letter);
  void deliver(Letter& letter, const Route& route);
  Transfer transfer_by(const Task& task, Bytes bytes);
  [[nodiscard]] std::vector<Stall> stalls() const;

  std::span<const Group> groups_;
  std::span<const RankProgram> rank_programs_;
  const Rules& rules_;
  Planner& planner_;
  Observer& observer_;
  Agenda agenda_;
  const Cluster& cluster_;
  ChangingCluster changing_;
  Router router_;
  PlainNetwork network_;

  std::deque<Task> tasks_;
  std::map<std::tuple<Rank, NodeKind, std::uint32_t, std::int64_t>, std::uint32_t> numbered_;
  std::map<std::pair<Rank, Queue>, std::vector<Task*>> lines_;
  std::set<std::pair<Rank, Queue>> busy_queues_;
  std::vector<Task*> memory_line_;
  std::set<std::uint32_t> busy_servers_;

  std::map<MeetingKey, Meeting> meetings_;
  std::map<std::pair<GroupId, Rank>, std::uint32_t> started_collectives_;
  std::set<GroupId> busy_groups_;
  std::list<std::pair<MeetingKey, PlainCollective>> collectives_;
  std::uint64_t next_serial_ = 0;
  std::map<Rank, std::multiset<std::uint32_t>> collectives_on_;  ///< The blocks of each.
  std::map<Rank, CollectiveOverlap> overlap_of_;
  std::map<LetterKey, Letter> letters_;
  /// The observer may hold on to these.
  std::set<std::shared_ptr<const plan::Schedule>> schedules_;
  std::deque<std::vector<LinkLoad>> loads_;
};

}  // namespace rankcast::reference
