#include "workload/validate.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "workload/describe.h"
#include "workload/traffic.h"

namespace rankcast {
namespace {

/// One rank's side of a group, or of the messages from one rank to another.
struct Party {
  std::uint64_t channel = 0;  ///< A group, or source x 2^32 + destination.
  std::uint32_t rank = 0;
  const Exchange* exchange = nullptr;
};

constexpr std::uint64_t channel_between(std::uint64_t source, std::uint64_t destination) {
  return source << 32 | destination;
}

/// Counts the cases of something, and describes the first.
struct Tally {
  std::int64_t count = 0;
  std::string first;
};

class Validator {
 public:
  Validator(const Workload& workload, std::size_t most) : workload_(workload), most_(most) {}

  std::vector<Error> run(Warnings& warnings) {
    parties_of_group_.resize(workload_.groups.size());
    for (std::uint32_t rank = 0; rank < workload_.ranks.size(); ++rank) {
      enrol(rank);
    }
    exchange_of_rank_.resize(workload_.ranks.size());
    for (std::size_t group = 0; group < workload_.groups.size() && !is_full(); ++group) {
      if (!parties_of_group_[group].empty()) {
        check_group(workload_.groups[group], parties_of_group_[group]);
      }
    }
    check_messages();
    if (empty_collectives_.count > 0) {
      warnings.add(fmt::format("{} of 0 bytes (first in {})",
                               counted(empty_collectives_.count, "collective"),
                               empty_collectives_.first));
    }
    if (unreceived_.count > 0) {
      warnings.add(fmt::format("{} that nothing receives (first in {})",
                               counted(unreceived_.count, "send"), unreceived_.first));
    }
    return std::move(problems_);
  }

 private:
  /// What an exchange of collectives demands of its group.
  struct Demands {
    const Node* highest_root = nullptr;
    std::vector<const Node*> matrices;  ///< One of each size.
    const Node* first_empty = nullptr;
    std::int64_t empty = 0;
  };

  [[nodiscard]] bool is_full() const { return problems_.size() >= most_; }

  [[nodiscard]] std::string place_of(std::uint32_t rank) const {
    const std::string& source = workload_.ranks[rank].source;
    return source.empty() ? workload_.name : source;
  }

  void add(std::uint32_t rank, const std::string& problem, const std::string& remedy) {
    if (!is_full()) {
      problems_.emplace_back(ErrorKind::wrong_input, place_of(rank), problem, remedy);
    }
  }

  static std::string action(std::uint32_t rank, const Node& node) {
    return fmt::format("rank {}, {}: {}", rank, describe_node(node), describe_transfer(node));
  }

  void enrol(std::uint32_t rank) {
    const RankTrace& trace = workload_.ranks[rank];
    const Traffic& traffic = cache_.of(trace);
    for (std::size_t slot = 0; slot < trace.groups.size(); ++slot) {
      if (const Exchange& exchange = traffic.collectives[slot]; !exchange.nodes.empty()) {
        const std::uint32_t group = trace.groups[slot].index();
        parties_of_group_[group].push_back({group, rank, &exchange});
      }
    }
    for (std::size_t slot = 0; slot < trace.peers.size(); ++slot) {
      const std::uint32_t peer = trace.peers[slot].index();
      const auto add_party = [&](auto& parties, std::uint64_t channel, const Exchange& exchange) {
        if (!exchange.nodes.empty() && peer >= workload_.ranks.size()) {
          add(rank,
              fmt::format("{} names rank {}, but the workload ends at rank {}",
                          action(rank, exchange[0]), peer, workload_.ranks.size() - 1),
              "correct the peer, or supply the missing ranks");
        } else if (!exchange.nodes.empty()) {
          parties.push_back({channel, rank, &exchange});
        }
      };
      add_party(senders_, channel_between(rank, peer), traffic.sends[slot]);
      add_party(receivers_, channel_between(peer, rank), traffic.receives[slot]);
    }
  }

  void check_group(const Group& group, std::span<const Party> parties) {
    const Exchange nothing;
    for (const Rank member : group.members) {
      exchange_of_rank_[member.index()] = &nothing;
    }
    const Party* model = nullptr;
    for (const Party& party : parties) {
      if (exchange_of_rank_[party.rank] == nullptr) {
        add(party.rank,
            fmt::format("rank {} is not in {}, which its {} uses", party.rank,
                        describe_group(group), describe_node((*party.exchange)[0])),
            "add the rank to the group, or name the group that it belongs to");
        continue;
      }
      exchange_of_rank_[party.rank] = party.exchange;
      model = model != nullptr ? model : &party;
      check_demands(group, party, model == &party);
    }
    std::set<std::uint64_t> reported;
    for (const Rank member : group.members) {
      const Exchange* exchange = std::exchange(exchange_of_rank_[member.index()], nullptr);
      if (model != nullptr && exchange != nullptr && exchange->hash != model->exchange->hash &&
          reported.insert(exchange->hash).second) {
        report_difference(group, *model, {model->channel, member.index(), exchange});
      }
    }
  }

  const Demands& demands_of(const Exchange& exchange) {
    const auto [entry, is_new] = demands_.try_emplace(&exchange);
    Demands& demands = entry->second;
    for (std::size_t i = 0; is_new && i < exchange.nodes.size(); ++i) {
      const Node& node = exchange[i];
      if (demands.highest_root == nullptr || node.root > demands.highest_root->root) {
        demands.highest_root = &node;
      }
      if (node.pair_sizes &&
          (demands.matrices.empty() ||
           node.pair_sizes->bytes.size() != demands.matrices.back()->pair_sizes->bytes.size())) {
        demands.matrices.push_back(&node);
      }
      if (node.bytes == Bytes() && node.collective != Collective::barrier && !node.pair_sizes &&
          demands.empty++ == 0) {
        demands.first_empty = &node;
      }
    }
    return demands;
  }

  void check_demands(const Group& group, const Party& party, bool is_first) {
    const Demands& demands = demands_of(*party.exchange);
    const std::size_t members = group.members.size();
    if (is_first && demands.highest_root->root >= members) {
      add(party.rank,
          fmt::format("{}, but {} has {}", action(party.rank, *demands.highest_root),
                      describe_group(group), counted(std::ssize(group.members), "member")),
          "give the root as a position in the group, from 0");
    }
    for (const Node* node : demands.matrices) {
      if (node->pair_sizes->bytes.size() != members * members) {
        add(party.rank,
            fmt::format("{} has {} pair sizes, but {} needs {} x {}", describe_node(*node),
                        node->pair_sizes->bytes.size(), describe_group(group), members, members),
            "give one size for each sender and receiver");
      }
    }
    if (is_first && demands.empty > 0) {
      if (empty_collectives_.count == 0) {
        empty_collectives_.first =
            place_of(party.rank) + ": " + describe_node(*demands.first_empty);
      }
      empty_collectives_.count += demands.empty;
    }
  }

  void report_difference(const Group& group, const Party& a, const Party& b) {
    const std::size_t common = std::min(a.exchange->nodes.size(), b.exchange->nodes.size());
    std::size_t i = 0;
    while (i < common && pairing_hash((*a.exchange)[i]) == pairing_hash((*b.exchange)[i])) {
      ++i;
    }
    const std::string which =
        fmt::format("collective number {} of {}", i + 1, describe_group(group));
    if (i < common) {
      const Node& first = (*a.exchange)[i];
      const Node& second = (*b.exchange)[i];
      add(b.rank,
          fmt::format("ranks {} and {} disagree on {}{}\n  {}\n  {}", a.rank, b.rank,
                      first.dimensions != second.dimensions ? "the involved_dim of " : "", which,
                      action(a.rank, first), action(b.rank, second)),
          "give every member the same collectives, with the same sizes, in the same id order");
      return;
    }
    const Party& present = a.exchange->nodes.size() > common ? a : b;
    const Party& absent = &present == &a ? b : a;
    add(absent.rank,
        fmt::format("rank {} never joins {}\n  {}", absent.rank, which,
                    action(present.rank, (*present.exchange)[i])),
        fmt::format("add the collective to rank {}, or use a group without that rank",
                    absent.rank));
  }

  void check_messages() {
    std::ranges::sort(senders_, {}, &Party::channel);
    std::ranges::sort(receivers_, {}, &Party::channel);
    const Exchange nothing;
    constexpr std::uint64_t none = ~std::uint64_t{0};
    for (std::size_t s = 0, r = 0; (s < senders_.size() || r < receivers_.size()) && !is_full();) {
      const std::uint64_t sending = s < senders_.size() ? senders_[s].channel : none;
      const std::uint64_t receiving = r < receivers_.size() ? receivers_[r].channel : none;
      const std::uint64_t channel = std::min(sending, receiving);
      const Exchange& sends = sending == channel ? *senders_[s++].exchange : nothing;
      const Exchange& receives = receiving == channel ? *receivers_[r++].exchange : nothing;
      if (sends.hash != receives.hash) {
        match_messages(static_cast<std::uint32_t>(channel >> 32), sends,
                       static_cast<std::uint32_t>(channel), receives);
      }
    }
  }

  void match_messages(std::uint32_t source, const Exchange& sends, std::uint32_t destination,
                      const Exchange& receives) {
    std::size_t r = 0;
    for (std::size_t s = 0; s < sends.nodes.size(); ++s) {
      if (r == receives.nodes.size() || sends[s].tag < receives[r].tag) {
        if (unreceived_.count++ == 0) {
          unreceived_.first = fmt::format("{}: {}, to rank {}", place_of(source),
                                          action(source, sends[s]), destination);
        }
      } else if (sends[s].tag > receives[r].tag) {
        break;
      } else if (const Node& receive = receives[r++];
                 sends[s].bytes.value_or(Bytes()) != receive.bytes.value_or(Bytes())) {
        add(destination,
            fmt::format("a send and its receive differ in size\n  {}\n  {}",
                        action(source, sends[s]), action(destination, receive)),
            "give both the same comm_size; messages of one tag pair up in id order");
        return;
      }
    }
    if (r < receives.nodes.size()) {
      add(destination,
          fmt::format("rank {} waits for a message that rank {} never sends\n  {}", destination,
                      source, action(destination, receives[r])),
          fmt::format("add a send to rank {} with tag {} on rank {}, or remove the receive",
                      destination, receives[r].tag, source));
    }
  }

  const Workload& workload_;
  std::size_t most_;
  TrafficCache cache_;
  std::map<const Exchange*, Demands> demands_;
  std::vector<std::vector<Party>> parties_of_group_;
  std::vector<Party> senders_;
  std::vector<Party> receivers_;
  std::vector<const Exchange*> exchange_of_rank_;  ///< Null outside the group being checked.
  std::vector<Error> problems_;
  Tally empty_collectives_;
  Tally unreceived_;
};

}  // namespace

std::vector<Error> find_problems(const Workload& workload, Warnings& warnings, std::size_t most) {
  return Validator(workload, most).run(warnings);
}

void validate(const Workload& workload, Warnings& warnings) {
  if (const std::vector<Error> problems = find_problems(workload, warnings, 1); !problems.empty()) {
    throw Error(problems.front());
  }
}

}  // namespace rankcast
