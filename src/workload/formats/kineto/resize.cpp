#include "workload/formats/kineto/resize.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"

namespace rankcast::kineto {
namespace {

class Resizer {
 public:
  Resizer(const LinkedJob& job, const DataParallelism& parallelism, std::uint32_t ranks)
      : job_(job), parallelism_(parallelism), axis_(parallelism.replicas) {
    const std::int64_t per_replica = std::ssize(job.workload.ranks) / axis_.size;
    if (ranks % per_replica != 0) {
      refuse("--ranks",
             fmt::format("{} is not a multiple of the {} that one replica of the job has", ranks,
                         counted(per_replica, "rank")),
             "give such a multiple, or name another group with --data-parallel");
    }
    replicas_ = ranks / per_replica;
    copies_ = (replicas_ + axis_.size - 1) / axis_.size;
    resized_.ranks.resize(ranks);
  }

  Workload run() && {
    for (std::size_t group = 0; group < job_.workload.groups.size(); ++group) {
      add_groups(job_.workload.groups[group], parallelism_.growing.contains(job_.origins[group]));
    }
    for (std::size_t rank = 0; rank < job_.workload.ranks.size(); ++rank) {
      for (std::int64_t copy = 0; copy < copies_; ++copy) {
        if (const auto place = copy_of(Rank(rank), copy)) {
          resized_.ranks[place->index()] = trace_of(job_.workload.ranks[rank], copy);
        }
      }
    }
    return std::move(resized_);
  }

 private:
  /// Ranks keep their order: those inside a replica, then replicas, then pipeline stages.
  [[nodiscard]] std::optional<Rank> copy_of(Rank recorded, std::int64_t copy) const {
    const std::int64_t rank = recorded.index();
    const std::int64_t replica = copy * axis_.size + rank / axis_.stride % axis_.size;
    const std::int64_t stage = rank / axis_.stride / axis_.size;
    if (replica >= replicas_) {
      return std::nullopt;
    }
    return Rank((stage * replicas_ + replica) * axis_.stride + rank % axis_.stride);
  }

  [[noreturn]] void refuse_cutting(const std::string& what) const {
    refuse("--ranks",
           fmt::format("{} would cut {}", counted(std::ssize(resized_.ranks), "rank"), what),
           fmt::format("give a multiple of {}, or name the group that grows with --data-parallel",
                       job_.workload.ranks.size()));
  }

  void add_groups(const Group& recorded, bool grows) {
    std::vector<GroupId>& ids = ids_.emplace_back();
    for (std::int64_t copy = 0; copy < copies_; ++copy) {
      if (copy == 0 || !grows) {
        resized_.groups.push_back(
            {copy == 0 ? recorded.name : fmt::format("{} copy {}", recorded.name, copy), {}});
      }
      ids.emplace_back(resized_.groups.size() - 1);
      std::vector<Rank>& members = resized_.groups.back().members;
      for (const Rank member : recorded.members) {
        if (const auto place = copy_of(member, copy)) {
          members.push_back(*place);
        }
      }
      if (!grows && !members.empty() && members.size() != recorded.members.size()) {
        refuse_cutting(fmt::format("group {}, which keeps its {}", quote(recorded.name),
                                   counted(std::ssize(recorded.members), "member")));
      }
    }
    if (grows) {
      std::ranges::sort(resized_.groups.back().members);
    }
  }

  RankTrace trace_of(const RankTrace& recorded, std::int64_t copy) {
    RankTrace trace = recorded;
    for (GroupId& group : trace.groups) {
      group = ids_[group.index()][static_cast<std::size_t>(copy)];
    }
    for (Rank& peer : trace.peers) {
      const auto place = copy_of(peer, copy);
      if (!place) {
        refuse_cutting("ranks off from those that they send to");
      }
      peer = *place;
    }
    std::shared_ptr<const Program>& program = programs_[recorded.program.get()];
    if (!program) {
      program = with_new_sizes(recorded, trace);
    }
    trace.program = program;
    return trace;
  }

  [[nodiscard]] std::shared_ptr<const Program> with_new_sizes(const RankTrace& recorded,
                                                              const RankTrace& trace) const {
    auto program = std::make_shared<Program>(*recorded.program);
    for (Node& node : program->nodes) {
      if (node.kind != NodeKind::collective) {
        continue;
      }
      const auto before =
          std::ssize(job_.workload.groups[recorded.groups[node.slot].index()].members);
      const auto after = std::ssize(resized_.groups[trace.groups[node.slot].index()].members);
      if (before == after) {
        continue;
      }
      node.pair_sizes.reset();
      node.root = node.root < after ? node.root : 0;
      // The gathered tensor keeps its size, so its shards shrink as the group grows.
      if (node.collective == Collective::all_gather && node.bytes) {
        node.bytes = Bytes(
            static_cast<std::int64_t>((Int128(node.bytes->count()) * before + after - 1) / after));
      }
    }
    return program;
  }

  const LinkedJob& job_;
  const DataParallelism& parallelism_;
  Tiling axis_;
  std::int64_t replicas_ = 0;
  std::int64_t copies_ = 0;                ///< Of each recorded replica, at most.
  std::vector<std::vector<GroupId>> ids_;  ///< By recorded group and copy.
  std::map<const Program*, std::shared_ptr<const Program>> programs_;
  Workload resized_;
};

}  // namespace

Workload resize_job(const LinkedJob& job, const DataParallelism& parallelism, std::uint32_t ranks) {
  return Resizer(job, parallelism, ranks).run();
}

}  // namespace rankcast::kineto
