#include "plan/formats/mscclpp/draft.h"

#include <algorithm>
#include <set>
#include <utility>

#include "plan/formats/mscclpp/openings.h"
#include "plan/formats/mscclpp/signal_map.h"
#include "plan/proof/control_flow.h"
#include "plan/proof/later_calls.h"
#include "plan/proof/races.h"

namespace rankcast::mscclpp {
namespace {

using plan::Address;
using plan::FlatStep;
using plan::Place;
using plan::StepKind;
using Addresses = std::vector<Address>;

constexpr std::size_t most_ids_in_op = 8;

const Signature* signature_for(const Addresses& sources, const Addresses& destinations) {
  const auto fits = [](std::string_view pattern, const Addresses& addresses) {
    const auto letter = [](const Address& at) { return letter_for(at.place, at.packets); };
    return std::ranges::equal(letters_for(pattern, addresses.size()), addresses, {}, {}, letter) &&
           !addresses.empty();
  };
  const auto* found = std::ranges::find_if(signatures, [&](const Signature& signature) {
    return fits(signature.sources, sources) && fits(signature.destinations, destinations) &&
           (!signature.pairwise || (sources.size() == 1 && destinations.size() == 1));
  });
  return found == std::end(signatures) ? nullptr : found;
}

template <typename Item>
void append_all(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

/// Operations that one in a file was split into on reading become one again.
std::vector<DraftOp> rejoined(const std::vector<DraftOp>& ops) {
  std::vector<DraftOp> joined;
  for (const DraftOp& op : ops) {
    DraftOp* last = joined.empty() ? nullptr : &joined.back();
    if (last == nullptr || !op.origin || last->origin != op.origin || last->name != op.name) {
      joined.push_back(op);
      continue;
    }
    append_all(last->sources, op.name == "rppkt" ? std::vector<DraftOperand>() : op.sources);
    append_all(last->destinations, op.destinations);
    append_all(last->channels, op.channels);
    append_all(last->semaphores, op.semaphores);
  }
  return joined;
}

/// A block that is too long goes on in further blocks, each started by the one before.
void continue_long_blocks(DraftGpu& gpu) {
  const auto is_plain = [](const DraftOp& op) { return !op.barrier && op.pipeline == nullptr; };
  for (std::size_t number = 0; number < gpu.blocks.size(); ++number) {
    std::vector<DraftOp>& ops = gpu.blocks[number];
    if (ops.size() <= most_ops_in_block || !std::ranges::all_of(ops, is_plain)) {
      continue;
    }
    const std::vector<std::uint32_t> baton{static_cast<std::uint32_t>(gpu.semaphores.size())};
    gpu.semaphores.push_back(0);
    std::vector<DraftOp> rest{{.name = "sem_acquire", .semaphores = baton}, {"nop"}};
    rest.insert(rest.end(), ops.begin() + most_ops_in_block - 2, ops.end());
    ops.resize(most_ops_in_block - 2);
    append_all(ops, {{"nop"}, {.name = "sem_release", .semaphores = baton}});
    gpu.blocks.push_back(std::move(rest));
  }
}

class Drafter {
 public:
  explicit Drafter(const plan::Plan& plan)
      : control_(plan, {.ticks = std::int64_t{1} << 32}),
        flat_(control_.flat()),
        gpus_(plan.members),
        signals_(control_.links(), gpus_) {}

  std::vector<DraftGpu> run(bool alternates_scratch) {
    for (std::uint32_t member = 0; member < gpus_.size(); ++member) {
      gpus_[member].scratch_chunks = flat_.plan->role(member).scratch_chunks;
    }
    for (const FlatStep& step : flat_.steps) {
      for (const Address& source : flat_.sources(step)) {
        if (source.place == Place::connection) {
          inboxes_[{control_.links().sender_of(source), control_.links().connection_of(source)}] =
              new_scratch(step);
        }
      }
    }
    for (const plan::FlatLane& lane : flat_.lanes) {
      ops_.clear();
      unfenced_ = Kind::fence;
      for (index_ = lane.first; index_ < lane.end; ++index_) {
        add_on_semaphores("sem_acquire", signals_.acquired_before(index_));
        add_step(flat_.steps[index_]);
        add_on_semaphores("sem_release", signals_.released_after(index_));
      }
      gpus_[lane.member].blocks.push_back(rejoined(ops_));
    }
    add_openings(needed_openings(alternates_scratch), gpus_);
    std::ranges::for_each(gpus_, continue_long_blocks);
    return std::move(gpus_);
  }

 private:
  /// Who carries an operation out: all of a block's threads, one of them, or several.
  enum class Kind : std::uint8_t { fence, data, one_thread, some_threads };

  /// The author of an MSCCL++ plan answers for its caller's buffers, and is warned.
  [[nodiscard]] std::set<Opening> needed_openings(bool alternates_scratch) const {
    plan::RaceFinder races(control_.links(), control_.order());
    std::set<Opening> openings;
    for (const auto& [step, at, owner] :
         early_accesses(flat_, races.graph(plan::MemoryModel::sequential))) {
      if (at.buffer == plan::Buffer::scratch ? !alternates_scratch : !flat_.plan->needs_fences) {
        const plan::FlatLane& lane = flat_.lanes[flat_.steps[step].lane];
        const bool by_port = at.place == Place::connection || at.place == Place::port;
        openings.insert(
            {lane.member, lane.number, owner, by_port ? ChannelType::port : ChannelType::memory});
      }
    }
    return openings;
  }

  Address new_scratch(const FlatStep& step) {
    std::uint32_t& used = gpus_[flat_.member_of(step)].scratch_chunks;
    return {.buffer = plan::Buffer::scratch,
            .peer = flat_.member_of(step),
            .offset = static_cast<std::int32_t>(std::exchange(used, used + step.amount))};
  }

  /// Unless the plan has its own fences, a nop goes between any two operations whose threads
  /// differ.
  void add(Kind kind, DraftOp op) {
    const FlatStep& step = flat_.steps[index_];
    const bool same_thread = kind == Kind::one_thread && unfenced_ == Kind::one_thread;
    if (!flat_.plan->needs_fences && kind != Kind::fence && unfenced_ != Kind::fence &&
        !same_thread) {
      ops_.push_back({.name = "nop", .pipeline = ops_.back().pipeline});
    }
    unfenced_ = kind;
    op.pipeline = step.pipeline;
    op.origin = flat_.plan->needs_fences ? step.source->origin : std::nullopt;
    ops_.push_back(std::move(op));
  }

  void add_on_semaphores(std::string_view name, const std::vector<std::uint32_t>& ids) {
    for (const std::uint32_t id : ids) {
      add(Kind::one_thread, {.name = name, .semaphores = {id}});
    }
  }

  void add_on_channels(std::string_view name, const std::vector<ChannelRef>& channels) {
    for (DraftOp& op : ops_on_channels(name, channels)) {
      const Kind kind = op.channels.size() == 1 ? Kind::one_thread : Kind::some_threads;
      add(kind, std::move(op));
    }
  }

  /// Folds a signal or flush into the port request just before it, if that is named `from`.
  bool extends_request(const ChannelRef& channel, std::string_view from, std::string_view to) {
    const bool extends = !ops_.empty() && ops_.back().name == from &&
                         ops_.back().channels == std::vector{channel} &&
                         ops_.back().pipeline == flat_.steps[index_].pipeline;
    if (extends) {
      ops_.back().name = to;
    }
    return extends;
  }

  void add_flush(const ChannelRef& port) {
    if (!extends_request(port, "pws", "pwsf")) {
      add_on_channels("flush", {port});
    }
  }

  void add_step(const FlatStep& step) {
    const std::uint32_t member = flat_.member_of(step);
    if (step.kind == StepKind::move && step.amount > 0) {
      add_move(step);
    } else if (step.kind == StepKind::nothing && flat_.plan->needs_fences && !awaits_packets_) {
      add(Kind::fence, {"nop"});
    } else if (step.kind == StepKind::barrier) {
      add(Kind::fence, {.name = "barrier", .barrier = step.as<plan::Barrier>()});
    } else if (step.kind == StepKind::signal && step.peer == member) {
      add_on_semaphores("sem_release", {signals_.local_semaphore(step)});
    } else if (step.kind == StepKind::signal) {
      const ChannelRef channel = signals_.channel_of(index_);
      if (!extends_request(channel, "put", "pws")) {
        add_on_channels(step.as<plan::Signal>().orders_memory ? "signal" : "rlxsignal", {channel});
      }
    } else if (step.kind == StepKind::wait) {
      add_wait(step);
    } else if (step.kind == StepKind::flush) {
      add_flush(signals_.port({member, step.peer, step.as<plan::Flush>().channel}));
    } else if (step.kind == StepKind::delay && step.as<plan::Delay>().duration > Time()) {
      refuse_step(flat_, index_, "a delay");
    }
  }

  void add_wait(const FlatStep& step) {
    const std::vector<ChannelRef>& feeders = signals_.feeders(control_.links().semaphore_of(step));
    if (feeders.empty()) {
      add_on_semaphores("sem_acquire", std::vector(step.amount, signals_.local_semaphore(step)));
    }
    for (std::size_t taken = 0; !feeders.empty() && taken < step.amount; taken += feeders.size()) {
      add_on_channels(step.as<plan::Wait>().orders_memory ? "wait" : "rlxwait", feeders);
    }
  }

  [[nodiscard]] DraftOp data_op(std::string_view name, const Addresses& sources,
                                const Addresses& destinations) const {
    const FlatStep& step = flat_.steps[index_];
    DraftOp op{.name = name, .part = step.part};
    const auto sized = [&](const Address& at) { return DraftOperand{at, step.amount}; };
    std::ranges::transform(sources, std::back_inserter(op.sources), sized);
    std::ranges::transform(destinations, std::back_inserter(op.destinations), sized);
    return op;
  }

  void add_data(const Addresses& sources, const Addresses& destinations, bool fused) {
    const Signature* signature = signature_for(sources, destinations);
    if (signature == nullptr) {
      refuse_step(flat_, index_,
                  sources[0].place == Place::member_set
                      ? "a switch's sum that stays on one gpu (its executor has no glre)"
                      : "this mix of sources and destinations");
    }
    DraftOp op = data_op(signature->name, sources, destinations);
    op.fused = fused && op.name == "copy";
    add(Kind::data, std::move(op));
  }

  void add_request(std::string_view name, const Address& source, const Address& destination) {
    DraftOp op = data_op(name, {source}, {destination});
    op.channels = {signals_.port({source.peer, destination.peer, destination.channel})};
    add(Kind::one_thread, std::move(op));
  }

  void add_move(const FlatStep& step) {
    const bool forwards = std::exchange(awaits_packets_, step.destination_count == 0);
    if (const std::optional<Address> port = flat_.port_of(step)) {
      const bool continues =
          !ops_.empty() && ops_.back().name == "rppkt" && ops_.back().origin == step.source->origin;
      add_request(port->packets ? (forwards || continues ? "rppkt" : "ppkt") : "put",
                  flat_.sources(step)[0], *port);
      return;
    }
    Addresses sources(flat_.sources(step).begin(), flat_.sources(step).end());
    for (std::size_t number = 0; number < sources.size(); ++number) {
      if (const Address& source = flat_.sources(step)[number]; source.place == Place::connection) {
        ChannelRef channel = signals_.port({source.peer, flat_.member_of(step), source.channel});
        channel.peer = source.peer;
        add_on_channels("wait", {channel});
        sources[number] =
            inboxes_[{control_.links().sender_of(source), control_.links().connection_of(source)}];
      }
    }
    const auto is_message = [](const Address& at) { return at.place == Place::connection; };
    const auto is_plain = [](const Address& at) { return at.place == Place::local && !at.packets; };
    const bool has_message = std::ranges::any_of(flat_.operands(step), is_message);
    const bool untimed = has_message || step.as<plan::Move>().fixed_bytes == Bytes();
    Addresses results;
    std::ranges::remove_copy_if(flat_.destinations(step), std::back_inserter(results), is_message);
    if (!has_message && !std::ranges::all_of(results, is_plain)) {
      return add_data(sources, results, untimed);
    }
    Address sum = sources[0];
    if (!results.empty() || (!awaits_packets_ && (sources.size() > 1 || !is_plain(sum)))) {
      sum = results.empty() ? new_scratch(step) : results[0];
      add_data(sources, {sum}, untimed);
    }
    for (std::size_t number = 1; number < results.size(); ++number) {
      add_data({sum}, {results[number]}, true);
    }
    add_sends(step, sum);
  }

  /// One operation serves several ports, since the executor's separate flush does nothing.
  void add_sends(const FlatStep& step, const Address& sum) {
    Addresses inboxes;
    for (const Address& destination : flat_.destinations(step)) {
      if (destination.place == Place::connection) {
        if (destination.peer == sum.peer) {
          refuse_step(flat_, index_, "a message from a gpu to itself");
        }
        Address& inbox =
            inboxes.emplace_back(inboxes_[{index_, control_.links().connection_of(destination)}]);
        inbox.place = Place::port;
        inbox.channel = destination.channel;
      }
    }
    for (std::size_t first = 0; first < inboxes.size(); first += most_ids_in_op) {
      const std::size_t count = std::min(most_ids_in_op, inboxes.size() - first);
      const Addresses some(inboxes.begin() + first, inboxes.begin() + first + count);
      DraftOp op = data_op("pwsf", Addresses(count, sum), some);
      for (const Address& inbox : some) {
        op.channels.push_back(signals_.port({sum.peer, inbox.peer, inbox.channel}));
      }
      add(count == 1 ? Kind::one_thread : Kind::some_threads, std::move(op));
    }
  }

  plan::ControlFlow control_;
  const plan::Unrolled& flat_;
  std::vector<DraftGpu> gpus_;
  SignalMap signals_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Address>
      inboxes_;  ///< By sender and connection.
  std::vector<DraftOp> ops_;
  std::uint32_t index_ = 0;
  Kind unfenced_ = Kind::fence;  ///< Of the last operation.
  bool awaits_packets_ = false;  ///< The last move was the first half of an rppkt on a port.
};

}  // namespace

std::vector<DraftOp> ops_on_channels(std::string_view name,
                                     const std::vector<ChannelRef>& channels) {
  std::vector<DraftOp> ops;
  for (const ChannelRef& channel : channels) {
    if (ops.empty() || ops.back().channels.size() == most_ids_in_op ||
        ops.back().channels[0].type != channel.type) {
      ops.push_back({name});
    }
    ops.back().channels.push_back(channel);
  }
  return ops;
}

std::vector<DraftGpu> draft_gpus(const plan::Plan& plan, bool alternates_scratch) {
  return Drafter(plan).run(alternates_scratch);
}

}  // namespace rankcast::mscclpp
