#include "plan/formats/chakra/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "plan/plan_file.h"
#include "plan/proof/control_flow.h"
#include "workload/formats/chakra/et_file.h"

namespace rankcast::chakra_plan {
namespace {

using plan::Address;
using plan::FlatStep;
using plan::Place;
using plan::StepKind;
using NodeIds = std::vector<std::uint64_t>;

/// A connection's tag is its channel. Each one-sided transfer has a tag of its own, from here up.
constexpr std::int64_t first_one_sided_tag = 1 << 20;

void extend(NodeIds& ids, const NodeIds& more) {
  ids.insert(ids.end(), more.begin(), more.end());
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

class NodeWriter {
 public:
  NodeWriter(const plan::ControlFlow& control, const plan::Costs& costs,
             std::vector<std::string>& files)
      : control_(control),
        flat_(control.flat()),
        costs_(costs),
        files_(files),
        next_id_(files.size()),
        done_(flat_.steps.size()) {}

  void write() {
    for (const std::uint32_t index : control_.order()) {
      index_ = index;
      const FlatStep& step = flat_.steps[index];
      member_ = flat_.member_of(step);
      NodeIds& done = done_[index];
      if (index > flat_.lanes[step.lane].first) {
        done = done_[index - 1];
      }
      for (const std::uint32_t cause : control_.local_causes(index)) {
        extend(done, done_[cause]);
      }
      add_action(step, done);
    }
  }

 private:
  [[noreturn]] void refuse_feature(const char* feature) const {
    refuse(place_of(*flat_.plan),
           fmt::format("Chakra cannot express {}, as in {}", feature, flat_.describe(index_)),
           "give the plan to 'rankcast run' or 'rankcast astra' with --plan instead");
  }

  std::uint64_t add_node(std::uint32_t member, EtNode node, std::string_view kind) {
    const plan::FlatLane& lane = flat_.lanes[flat_.steps[index_].lane];
    node.id = next_id_[member]++;
    node.name = fmt::format("{}_NODE_tb{}_step{}", kind, lane.number, index_ - lane.first);
    append_et_node(files_[member], node);
    return node.id;
  }

  std::uint64_t add_message(std::uint32_t member, EtNodeType type, std::uint32_t peer,
                            std::int64_t tag, std::int64_t bytes, const NodeIds& after) {
    const bool sends = type == EtNodeType::send;
    EtNode node{.type = type,
                .data_deps = after,
                .attributes = {{"comm_type", static_cast<std::int64_t>(type)},
                               {"comm_size", std::max<std::int64_t>(1, bytes)},
                               {sends ? "comm_dst" : "comm_src", std::int64_t{peer}, "int32"},
                               {"comm_tag", tag, "int32"}}};
    if (bytes == 0) {
      node.attributes.push_back({"rankcast_empty", true});  // ASTRA-sim stops at a size of 0.
    }
    return add_node(member, std::move(node), sends ? "COMM_SEND" : "COMM_RECV");
  }

  /// A send with a receive that is posted from the start. Returns both.
  std::pair<std::uint64_t, std::uint64_t> add_transfer(std::uint32_t from, std::uint32_t to,
                                                       std::int64_t bytes, const NodeIds& after) {
    const std::int64_t tag = first_one_sided_tag + next_tag_[{from, to}]++;
    const std::uint64_t sent = add_message(from, EtNodeType::send, to, tag, bytes, after);
    return {sent, add_message(to, EtNodeType::receive, from, tag, bytes, {})};
  }

  /// A one-sided write, or a signal. A port's requests follow each other, and do not hold the lane.
  void add_store(std::uint32_t peer, std::int64_t bytes, const NodeIds& after, NodeIds& sent) {
    const std::optional<Address> port = flat_.port_of(flat_.steps[index_]);
    NodeIds& queue = port ? ports_[{member_, peer, port->channel}] : sent;
    NodeIds parents = after;
    extend(parents, port ? queue : NodeIds());
    const auto [send, receive] = add_transfer(member_, peer, bytes, parents);
    arrivals_[{index_, peer}].push_back(receive);
    queue.resize(port ? 0 : queue.size());
    queue.push_back(send);
  }

  void add_compute(Time duration, NodeIds& done) {
    const auto micros = static_cast<std::uint64_t>(duration.count() / microseconds(1).count());
    done = {add_node(member_,
                     {.type = EtNodeType::compute, .data_deps = done, .duration_micros = micros},
                     "COMP")};
  }

  /// What stands, on this member, for a signal or a write of packets by any member.
  void follow(std::uint32_t cause, NodeIds& done) {
    const bool is_own = flat_.member_of(flat_.steps[cause]) == member_;
    extend(done, is_own ? done_[cause] : arrivals_[{cause, member_}]);
  }

  void add_action(const FlatStep& step, NodeIds& done) {
    if (step.kind == StepKind::move && step.amount > 0) {
      add_move(step, done);
    } else if (step.kind == StepKind::signal && step.peer != member_) {
      NodeIds not_awaited;
      add_store(step.peer, 0, done, not_awaited);
    } else if (step.kind == StepKind::wait) {
      add_wait(step, done);
    } else if (step.kind == StepKind::flush) {
      extend(done, ports_[{member_, step.peer, step.as<plan::Flush>().channel}]);
    } else if (step.kind == StepKind::delay) {
      add_compute(step.as<plan::Delay>().duration, done);
    }
  }

  void add_wait(const FlatStep& step, NodeIds& done) {
    const plan::Semaphore& semaphore =
        control_.links().semaphores()[control_.links().semaphore_of(step)];
    if (semaphore.waits.size() == 1 &&
        semaphore.demand == semaphore.initial + std::ssize(semaphore.signals)) {
      std::ranges::for_each(semaphore.signals, [&](std::uint32_t signal) { follow(signal, done); });
    } else if (semaphore.shared) {
      refuse_feature("a semaphore that several thread blocks share");
    } else if (const std::uint32_t signal = control_.releasing_signal(index_);
               signal != plan::nobody) {
      follow(signal, done);
    }
  }

  void add_move(const FlatStep& step, NodeIds& done) {
    if (std::ranges::count(flat_.operands(step), Place::member_set, &Address::place) > 0) {
      refuse_feature("a reduction or multicast in a switch");
    }
    const plan::Extent extent = flat_.extent(step);
    const Bytes bytes =
        step.as<plan::Move>().fixed_bytes.value_or(Bytes(extent.end - extent.begin));
    const auto on_wire = [&](const Address& address) {
      return bytes.count() * (address.packets ? 2 : 1);
    };
    for (const std::uint32_t writer : control_.links().partners(index_)) {
      follow(writer, done);
    }
    NodeIds received;
    for (const Address& source : flat_.sources(step)) {
      if (source.place == Place::connection) {
        received.push_back(add_message(member_, EtNodeType::receive, source.peer, source.channel,
                                       bytes.count(), done));
      } else if (source.peer != member_) {
        const std::uint64_t request = add_transfer(member_, source.peer, 0, done).second;
        received.push_back(add_transfer(source.peer, member_, on_wire(source), {request}).second);
      }
    }
    done = received.empty() ? done : received;
    const auto is_local = [](const Address& address) { return address.place == Place::local; };
    if (step.source_count > 1) {
      add_compute(transfer_time(bytes, costs_.reduce_rate) * (step.source_count - 1), done);
    } else if (std::ranges::all_of(flat_.operands(step), is_local) && step.destination_count > 0 &&
               transfer_time(bytes, costs_.copy_rate) >= microseconds(1)) {
      add_compute(transfer_time(bytes, costs_.copy_rate), done);
    }
    NodeIds sent;
    for (const Address& destination : flat_.destinations(step)) {
      if (destination.place == Place::connection) {
        sent.push_back(add_message(member_, EtNodeType::send, destination.peer, destination.channel,
                                   bytes.count(), done));
      } else if (destination.peer != member_) {
        add_store(destination.peer, on_wire(destination), done, sent);
      }
    }
    done = sent.empty() ? done : sent;
  }

  const plan::ControlFlow& control_;
  const plan::Unrolled& flat_;
  const plan::Costs& costs_;
  std::vector<std::string>& files_;
  std::vector<std::uint64_t> next_id_;  ///< By member.
  std::vector<NodeIds> done_;           ///< By step: the nodes whose end stands for its own.
  std::map<std::pair<std::uint32_t, std::uint32_t>, NodeIds> arrivals_;  ///< By step and receiver.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> next_tag_;
  std::map<plan::ConnectionKey, NodeIds> ports_;  ///< The last request of each.
  std::uint32_t index_ = 0;
  std::uint32_t member_ = 0;
};

}  // namespace

std::vector<std::string> write_plan(const plan::Plan& plan, Bytes whole_buffer,
                                    const plan::Costs& costs, const std::string& xml) {
  const std::int64_t chunk =
      std::max<std::int64_t>(1, divide_rounding_up(whole_buffer.count(), plan.chunks));
  const plan::ControlFlow control(plan, {.chunk = chunk});
  const auto is_fixed = [](const FlatStep& step) {
    return step.kind == StepKind::move && step.as<plan::Move>().fixed_bytes > Bytes();
  };
  Attributes metadata{{"schema", std::string("1.0.2-chakra.0.0.4")},
                      {"collective", normalized_name(name_of(plan.collective))},
                      {"root", std::int64_t{plan.root}}};
  if (std::ranges::none_of(control.flat().steps, is_fixed)) {
    metadata.push_back({"coll_size", chunk * plan.chunks});
  }
  std::vector<std::string> files(plan.members);
  for (std::string& file : files) {
    Attributes own = metadata;
    if (&file == files.data() && !xml.empty()) {
      own.push_back({"input_file", xml});
    }
    append_et_header(file, "", own);
  }
  NodeWriter(control, costs, files).write();
  return files;
}

}  // namespace rankcast::chakra_plan
