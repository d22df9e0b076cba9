#include "plan/formats/mscclpp/openings.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

namespace rankcast::mscclpp {
namespace {

/// The blocks of one GPU that use a channel.
struct ChannelUsers {
  std::set<std::uint32_t> all;
  std::set<std::uint32_t> waiting;
  std::set<std::uint32_t> signalling;
};

struct BlockOpening {
  std::vector<ChannelRef> signals;
  std::vector<ChannelRef> waits;
};

class OpeningPlanner {
 public:
  explicit OpeningPlanner(std::vector<DraftGpu>& gpus) : gpus_(gpus), users_(gpus.size()) {
    for (std::uint32_t member = 0; member < gpus.size(); ++member) {
      for (std::uint32_t block = 0; block < gpus[member].blocks.size(); ++block) {
        for (const DraftOp& op : gpus[member].blocks[block]) {
          note_use(member, block, op.name, op.channels);
        }
      }
    }
  }

  void add(const Opening& opening) {
    const ChannelRef waited = channel_for(opening);
    const ChannelRef signalled{opening.type, opening.member, waited.position};
    const ChannelUsers& far = users_[opening.peer][signalled];
    const std::set<std::uint32_t>& blocks = far.signalling.empty() ? far.all : far.signalling;
    const std::uint32_t signaller = blocks.empty() ? 0 : *blocks.begin();
    openings_[{opening.peer, signaller}].signals.push_back(signalled);
    openings_[{opening.member, opening.block}].waits.push_back(waited);
    note_use(opening.peer, signaller, "signal", {signalled});
    note_use(opening.member, opening.block, "wait", {waited});
  }

  /// Signals come before waits, so openings cannot block each other. They order no memory, since
  /// what they guard was done by an earlier kernel.
  void write() {
    for (auto& [place, opening] : openings_) {
      std::vector<DraftOp> ops;
      std::ranges::sort(opening.signals);
      std::ranges::sort(opening.waits);
      std::ranges::move(ops_on_channels("rlxsignal", opening.signals), std::back_inserter(ops));
      std::ranges::move(ops_on_channels("rlxwait", opening.waits), std::back_inserter(ops));
      ops.push_back({"nop"});
      auto& blocks = gpus_[place.first].blocks;
      blocks.resize(std::max<std::size_t>(blocks.size(), place.second + 1));
      blocks[place.second].insert(blocks[place.second].begin(), ops.begin(), ops.end());
    }
  }

 private:
  void note_use(std::uint32_t member, std::uint32_t block, std::string_view name,
                const std::vector<ChannelRef>& channels) {
    for (const ChannelRef& channel : channels) {
      ChannelUsers& users = users_[member][channel];
      users.all.insert(block);
      if (name.ends_with("wait")) {
        users.waiting.insert(block);
      } else if (name.ends_with("signal") || name.starts_with("pws")) {
        users.signalling.insert(block);
      }
    }
  }

  /// As the waiting block sees it.
  ChannelRef channel_for(const Opening& opening) {
    const auto [member, block, peer, type] = opening;
    std::vector<std::uint32_t>& numbers = gpus_[member].channels[{type, peer}];
    std::uint32_t position = 0;
    for (; position < numbers.size(); ++position) {
      const ChannelUsers& near = users_[member][{type, peer, position}];
      const ChannelUsers& far = users_[peer][{type, member, position}];
      if (near.all.contains(block) && near.waiting.size() == near.waiting.count(block) &&
          far.signalling.size() == near.waiting.size()) {
        return {type, peer, position};
      }
    }
    numbers.push_back(position);
    gpus_[peer].channels[{type, member}].push_back(position);
    return {type, peer, position};
  }

  std::vector<DraftGpu>& gpus_;
  std::vector<std::map<ChannelRef, ChannelUsers>> users_;  ///< By member.
  /// By member and block.
  std::map<std::pair<std::uint32_t, std::uint32_t>, BlockOpening> openings_;
};

}  // namespace

void add_openings(const std::set<Opening>& openings, std::vector<DraftGpu>& gpus) {
  OpeningPlanner planner(gpus);
  for (const Opening& opening : openings) {
    planner.add(opening);
  }
  planner.write();
}

}  // namespace rankcast::mscclpp
