#include "workload/formats/kineto/pairing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/text.h"

namespace rankcast::kineto {
namespace {

/// A call's number, and its place among the kernels that share that number.
using CallNumber = std::pair<std::int64_t, int>;
/// For each member, the numbers of its collectives. Empty if they cannot be numbered.
using Numbering = std::vector<std::vector<CallNumber>>;
using Members = std::vector<Membership*>;

Numbering number_by_sequence(const Members& members) {
  Numbering numbering;
  for (const Membership* member : members) {
    std::map<std::int64_t, int> seen;
    numbering.emplace_back();
    for (const CommNode* node : member->collectives) {
      const std::optional<std::int64_t>& sequence = node->facts.sequence;
      if (!sequence) {
        return {};
      }
      numbering.back().emplace_back(*sequence, seen[*sequence]++);
    }
  }
  return numbering;
}

/// A member whose profile went on while another ran one more collective did not miss it by chance.
bool stops_while_recording(const std::vector<RankGraph>& graphs, const Membership& member,
                           const Membership& other, std::ptrdiff_t next_of_other) {
  const RankGraph& own = graphs[member.graph];
  return next_of_other < std::ssize(other.collectives) &&
         graphs[other.graph].clock_ns(other.collectives[next_of_other]->time.end) +
                 clock_tolerance_ns <
             own.clock_ns(own.length);
}

Numbering number_by_time(const std::vector<RankGraph>& graphs, const Members& members) {
  const Membership& first = *members.front();
  Numbering numbering;
  for (const Membership* member : members) {
    const auto shift = member == &first ? std::optional<std::ptrdiff_t>(0)
                                        : shift_by_time(graphs[first.graph], first.collectives,
                                                        graphs[member->graph], member->collectives);
    if (!shift ||
        stops_while_recording(graphs, first, *member, std::ssize(first.collectives) + *shift) ||
        stops_while_recording(graphs, *member, first, std::ssize(member->collectives) - *shift)) {
      return {};
    }
    numbering.emplace_back();
    for (std::ptrdiff_t i = 0; i < std::ssize(member->collectives); ++i) {
      numbering.back().emplace_back(i - *shift, 0);
    }
  }
  return numbering;
}

/// Returns false, and changes nothing, unless some calls are shared and those agree.
bool keep_shared(const Members& members, const Numbering& numbering, Communicator& communicator) {
  std::map<CallNumber, std::size_t> holders;
  for (const std::vector<CallNumber>& numbers : numbering) {
    for (const CallNumber& number : numbers) {
      ++holders[number];
    }
  }
  std::vector<std::vector<const CommNode*>> shared(members.size());
  std::vector<const CommNode*> unpaired;
  for (std::size_t member = 0; member < numbering.size(); ++member) {
    for (std::size_t i = 0; i < numbering[member].size(); ++i) {
      (holders[numbering[member][i]] == members.size() ? shared[member] : unpaired)
          .push_back(members[member]->collectives[i]);
    }
    if (!std::ranges::equal(shared[member], shared.front(), same_call)) {
      return false;
    }
  }
  if (shared.front().empty()) {
    return false;
  }
  for (std::size_t member = 0; member < members.size(); ++member) {
    members[member]->collectives = std::move(shared[member]);
  }
  communicator.unpaired = std::move(unpaired);
  return true;
}

void pair_up(const std::vector<RankGraph>& graphs, Communicator& communicator) {
  Members members;
  bool has_transfers = false;
  bool agree = true;
  for (Membership& use : communicator.uses) {
    has_transfers = has_transfers || !use.transfers.empty();
    if (!use.collectives.empty()) {
      members.push_back(&use);
      agree = agree && std::ranges::equal(use.collectives, members.front()->collectives, same_call);
    }
  }
  // Some versions of PyTorch count a member's sends among its collectives.
  if (members.size() < 2 || (agree && has_transfers)) {
    return;
  }
  if (!keep_shared(members, number_by_sequence(members), communicator) && !agree) {
    keep_shared(members, number_by_time(graphs, members), communicator);
  }
}

}  // namespace

std::optional<std::ptrdiff_t> shift_by_time(const RankGraph& of_a,
                                            std::span<const CommNode* const> a,
                                            const RankGraph& of_b,
                                            std::span<const CommNode* const> b) {
  if (a.empty() || b.empty()) {
    return std::nullopt;
  }
  if (a.size() > b.size()) {
    const auto shift = shift_by_time(of_b, b, of_a, a);
    return shift ? std::optional(-*shift) : std::nullopt;
  }
  const std::ptrdiff_t middle = std::ssize(a) / 2;
  const Interval time = a[middle]->time;
  const auto nearest = std::ranges::min_element(b, {}, [&](const CommNode* node) {
    return std::abs(of_b.clock_ns(node->time.end) - of_a.clock_ns(time.end));
  });
  const std::int64_t gap_ns =
      std::max(of_b.clock_ns((*nearest)->time.start) - of_a.clock_ns(time.end),
               of_a.clock_ns(time.start) - of_b.clock_ns((*nearest)->time.end));
  return gap_ns <= clock_tolerance_ns ? std::optional(nearest - b.begin() - middle) : std::nullopt;
}

void keep_shared_collectives(const std::vector<RankGraph>& graphs,
                             std::vector<Communicator>& communicators, Warnings& warnings) {
  std::int64_t unpaired = 0;
  for (Communicator& communicator : communicators) {
    pair_up(graphs, communicator);
    unpaired += std::ssize(communicator.unpaired);
  }
  if (unpaired > 0) {
    warnings.add(fmt::format(
        "{}: the profiles do not all begin and end at the same call, so the recorded time is kept "
        "for {} that another member's profile lacks",
        graphs.front().path, counted(unpaired, "collective kernel")));
  }
}

}  // namespace rankcast::kineto
