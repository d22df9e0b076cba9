#include "plan/formats/mscclpp/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>

#include "base/io/json_writer.h"
#include "base/text.h"
#include "plan/formats/mscclpp/draft.h"
#include "plan/formats/mscclpp/reader.h"
#include "plan/layout.h"
#include "plan/packets.h"

namespace rankcast::mscclpp {
namespace {

constexpr std::size_t most_of_a_resource = 16;
constexpr std::size_t most_operands = 10;

std::string_view type_name(ChannelType type) {
  constexpr std::string_view names[] = {"none", "memory", "port", "switch"};
  return names[static_cast<int>(type)];
}

ChannelType access_type(const plan::Address& at) {
  constexpr ChannelType by_place[] = {ChannelType::none, ChannelType::none, ChannelType::memory,
                                      ChannelType::port, ChannelType::in_switch};
  return by_place[static_cast<int>(at.place)];
}

/// The item's position, after adding it if it is new.
template <typename Item>
std::int64_t number_in(std::vector<Item>& items, const Item& item) {
  const auto found = std::ranges::find(items, item);
  return found != items.end() ? found - items.begin()
                              : (items.push_back(item), std::ssize(items) - 1);
}

template <typename Numbers>
void write_numbers(JsonWriter& json, std::string_view key, const Numbers& numbers) {
  json.key(key).begin_array();
  std::ranges::for_each(numbers, [&](auto number) { json.integer(number); });
  json.end_array();
}

/// A peer's buffer or a group's, with the kind of channel that reaches it.
using FarBuffer = std::tuple<ChannelType, std::uint32_t, plan::Buffer>;

class GpuWriter {
 public:
  GpuWriter(const plan::Plan& plan, const DraftGpu& gpu, JsonWriter& json,
            std::set<std::string>& excesses)
      : plan_(plan), gpu_(gpu), json_(json), excesses_(excesses) {
    for (const auto& [key, numbers] : gpu.channels) {
      for (std::uint32_t position = 0; position < numbers.size(); ++position) {
        channels_[key.first].push_back({key.first, key.second, position});
      }
    }
  }

  void write(std::uint32_t member) {
    const plan::Layout layout(plan_, plan_.collective, false);
    json_.begin_object().key("id").integer(member);
    json_.key("input_chunks")
        .integer(layout.input_chunks())
        .key("output_chunks")
        .integer(layout.output_chunks());
    json_.key("scratch_chunks").integer(gpu_.scratch_chunks).key("threadblocks").begin_array();
    for (std::size_t id = 0; id < gpu_.blocks.size(); ++id) {
      write_block(id);
    }
    json_.end_array();
    write_channels();
    json_.key("remote_buffers").begin_array();
    for (const auto& [type, peer, buffer] : buffers_) {
      json_.begin_object().key("rank").integer(peer).key("type").text(
          std::string(1, letter_of(buffer)));
      json_.key("access_channel_types")
          .begin_array()
          .text(type_name(type))
          .end_array()
          .end_object();
    }
    json_.end_array().key("semaphores").begin_array();
    for (const std::int64_t initial : gpu_.semaphores) {
      json_.begin_object().key("init_value").integer(initial).end_object();
    }
    json_.end_array().end_object();
    limit(gpu_.semaphores.size(), most_of_a_resource, "semaphores on a gpu");
  }

 private:
  void limit(std::size_t count, std::size_t most, std::string_view what) {
    if (count > most) {
      excesses_.insert(fmt::format("more than {} {}", most, what));
    }
  }

  void write_channels() {
    json_.key("channels").begin_array();
    for (const auto& [type, channels] : channels_) {
      std::vector<std::uint32_t> peers;
      std::vector<std::uint32_t> numbers;
      for (const ChannelRef& channel : channels) {
        peers.push_back(channel.peer);
        numbers.push_back(gpu_.channels.at({type, channel.peer})[channel.position]);
      }
      json_.begin_object().key("channel_type").text(type_name(type));
      write_numbers(json_, "connected_to", peers);
      if (!std::ranges::equal(numbers, channels, {}, {}, &ChannelRef::position)) {
        write_numbers(json_, "rankcast_channels", numbers);
      }
      json_.end_object();
    }
    const plan::Layout layout(plan_, plan_.collective, false);
    const std::uint32_t chunks[] = {layout.input_chunks(), layout.output_chunks(),
                                    gpu_.scratch_chunks};
    for (const auto& [type, set, buffer] : groups_) {
      json_.begin_object()
          .key("channel_type")
          .text("switch")
          .key("buffer_type")
          .text(std::string(1, letter_of(buffer)));
      json_.key("rank_groups")
          .begin_array()
          .begin_object()
          .key("size")
          .integer(chunks[static_cast<int>(buffer)]);
      write_numbers(json_, "ranks", plan_.member_sets[set]);
      json_.end_object().end_array().end_object();
    }
    json_.end_array();
  }

  void write_block(std::size_t id) {
    block_channels_.clear();
    block_buffers_.clear();
    json_.begin_object().key("id").integer(id).key("ops").begin_array();
    const std::vector<DraftOp>& ops = gpu_.blocks[id];
    std::size_t count = ops.size();
    for (std::size_t index = 0; index < ops.size(); ++index) {
      const plan::Pipeline* pipeline = ops[index].pipeline;
      if (pipeline != nullptr && (index == 0 || ops[index - 1].pipeline != pipeline)) {
        ++count;
        json_.begin_object().key("name").text("pipeline").key("iter_context").begin_object();
        json_.key("unit_size")
            .integer(pipeline->unit.count())
            .key("num_chunks")
            .integer(pipeline->chunks);
        json_.end_object().key("ops").begin_array();
      }
      write_op(ops[index]);
      if (pipeline != nullptr && (index + 1 == ops.size() || ops[index + 1].pipeline != pipeline)) {
        json_.end_array().end_object();
      }
    }
    json_.end_array();
    limit(count, most_ops_in_block, "operations in a thread block");
    write_lists("channels", "channel_type", "channel_ids", block_channels_);
    write_lists("remote_buffer_refs", "access_channel_type", "remote_buffer_ids", block_buffers_);
    json_.end_object();
  }

  using IdLists = std::map<ChannelType, std::vector<std::int64_t>>;

  void write_lists(std::string_view key, std::string_view type_key, std::string_view ids_key,
                   const IdLists& lists) {
    json_.key(key).begin_array();
    for (const auto& [type, ids] : lists) {
      json_.begin_object().key(type_key).text(type_name(type));
      write_numbers(json_, ids_key, ids);
      json_.end_object();
      limit(ids.size(), most_of_a_resource,
            "channels or remote buffers of one type in a thread block");
    }
    json_.end_array();
  }

  void write_operands(std::string_view key, const std::vector<DraftOperand>& operands,
                      ChannelType& op_type) {
    limit(operands.size(), most_operands, "operands on one side of an operation");
    json_.key(key).begin_array();
    for (const auto& [at, chunks] : operands) {
      const ChannelType type = access_type(at);
      const FarBuffer far{type, at.peer, at.buffer};
      json_.begin_object();
      if (type == ChannelType::none) {
        json_.key("type").text(std::string(1, letter_of(at.buffer)));
      } else if (type == ChannelType::in_switch) {
        json_.key("switch_channel_id")
            .integer(number_in(block_channels_[type], number_in(groups_, far)));
      } else {
        json_.key("buffer_id").integer(number_in(block_buffers_[type], number_in(buffers_, far)));
      }
      json_.key("index").integer(at.offset).key("size").integer(chunks).end_object();
      op_type = type == ChannelType::none ? op_type : type;
    }
    json_.end_array();
  }

  void write_op(const DraftOp& op) {
    json_.begin_object().key("name").text(op.name);
    ChannelType type = op.channels.empty() ? ChannelType::none : op.channels[0].type;
    if (!op.sources.empty()) {
      write_operands("src_buff", op.sources, type);
      write_operands("dst_buff", op.destinations, type);
    }
    std::vector<std::int64_t> ids;
    ids.reserve(op.channels.size());
    for (const ChannelRef& channel : op.channels) {
      ids.push_back(number_in(block_channels_[type], number_in(channels_[type], channel)));
    }
    if (!ids.empty()) {
      write_numbers(json_, "channel_ids", ids);
    }
    if (type != ChannelType::none) {
      json_.key("channel_type").text(type_name(type));
    }
    if (!op.semaphores.empty()) {
      write_numbers(json_, "semaphore_ids", op.semaphores);
    }
    if (op.barrier) {
      limit(op.barrier->id + 1, most_of_a_resource, "barriers on a gpu");
      json_.key("barrier_id")
          .integer(op.barrier->id)
          .key("num_threadblocks")
          .integer(op.barrier->lanes);
    }
    if (op.part.count > 1) {
      json_.key("tbg_info").begin_object().key("tb_id").integer(op.part.index);
      json_.key("tbg_size").integer(op.part.count).end_object();
    }
    if (op.fused) {
      json_.key("rankcast_fused").boolean(true);
    }
    json_.end_object();
  }

  const plan::Plan& plan_;
  const DraftGpu& gpu_;
  JsonWriter& json_;
  std::set<std::string>& excesses_;
  std::map<ChannelType, std::vector<ChannelRef>> channels_;
  std::vector<FarBuffer> buffers_;
  std::vector<FarBuffer> groups_;
  IdLists block_channels_;
  IdLists block_buffers_;
};

void write_settings(const plan::Plan& plan, bool alternates_scratch, JsonWriter& json) {
  json.key("name")
      .text(plan.name)
      .key("collective")
      .text(normalized_name(name_of(plan.collective)));
  json.key("protocol")
      .text(uses_packets(plan) ? "LL" : "Simple")
      .key("inplace")
      .boolean(plan.in_place);
  json.key("reuse_resources").boolean(plan.scratch_bytes.has_value());
  json.key("use_double_scratch_buffer").boolean(alternates_scratch);
  json.key("min_message_size").integer(plan.least_bytes.count()).key("max_message_size");
  json.unsigned_integer(plan.most_bytes == Bytes::max() ? std::numeric_limits<std::uint64_t>::max()
                                                        : plan.most_bytes.count());
  json.key("rankcast").integer(1);
  if (plan.in_place && plan.out_of_place) {
    json.key("rankcast_out_of_place").boolean(true);
  }
}

struct WrittenJson {
  std::string text;
  std::set<std::string> excesses;  ///< Over the executor's limits.
  std::vector<plan::Fault> later_calls;
};

/// Returns the faults of later calls, and refuses any other.
std::vector<plan::Fault> prove_written(const std::string& text, const plan::Plan& original) {
  plan::PlanFile file = read_plan(text, place_of(original));
  file.plan.root = original.root;
  file.plan.collective = original.collective;
  const plan::Verdict verdict = verify(file.plan);
  if (!verdict.correct()) {
    refuse(place_of(original), "as MSCCL++ JSON the plan would be wrong: " + verdict.describe(),
           "choose another format");
  }
  return verdict.later_calls;
}

WrittenJson proved_json(const plan::Plan& plan, bool alternates_scratch, Warnings& warnings) {
  std::vector<DraftGpu> gpus = draft_gpus(plan, alternates_scratch);
  const bool has_messages = std::ranges::any_of(gpus, [&](const DraftGpu& gpu) {
    return gpu.scratch_chunks > plan.role(&gpu - gpus.data()).scratch_chunks;
  });
  if (has_messages &&
      (plan.protocol != plan::Protocol::simple || plan.messaging.message_bytes != Bytes::max())) {
    warnings.add(
        "MSCCL++ has no tiles, FIFOs or protocols for messages: each becomes one plain put, so "
        "times will differ");
  }
  if (alternates_scratch && !plan.scratch_bytes) {
    // A gpu finds the second half of a peer's scratch by the size of its own.
    const std::uint32_t most =
        std::ranges::max_element(gpus, {}, &DraftGpu::scratch_chunks)->scratch_chunks;
    std::ranges::for_each(gpus, [&](DraftGpu& gpu) { gpu.scratch_chunks = most; });
  }
  WrittenJson written;
  constexpr int indented_depth = 6;  // One line for each operation.
  JsonWriter json(written.text, indented_depth);
  json.begin_object();
  write_settings(plan, alternates_scratch, json);
  json.key("gpus").begin_array();
  for (std::uint32_t member = 0; member < plan.members; ++member) {
    GpuWriter(plan, gpus[member], json, written.excesses).write(member);
    gpus[member] = {};
  }
  json.end_array().end_object();
  written.text += '\n';
  written.later_calls = prove_written(written.text, plan);
  return written;
}

}  // namespace

std::string write_plan(const plan::Plan& plan, Warnings& warnings) {
  if (!plan.has_addresses) {
    refuse(place_of(plan), "MSCCL++ JSON cannot express messages whose buffers are unknown",
           "convert the XML that this plan was made from");
  }
  // Alternating halves of scratch spare packets an opening, unless a gpu can get two calls ahead.
  const bool alternates = uses_packets(plan) && (!plan.scratch_bytes || plan.alternates_scratch);
  WrittenJson written = proved_json(plan, alternates, warnings);
  if (alternates && !written.later_calls.empty()) {
    written = proved_json(plan, false, warnings);
  }
  if (!written.later_calls.empty()) {
    const std::string problem =
        "as MSCCL++ JSON later calls could go wrong: " + written.later_calls[0].text;
    if (plan.collective != Collective::custom) {
      refuse(place_of(plan), problem, "make that step wait for its peer, or choose another format");
    }
    warnings.add(problem);
  }
  for (const std::string& excess : written.excesses) {
    warnings.add("MSCCL++'s executor would not run it: it has " + excess);
  }
  return std::move(written.text);
}

}  // namespace rankcast::mscclpp
