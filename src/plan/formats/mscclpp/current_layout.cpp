#include <array>

#include "plan/formats/mscclpp/tables.h"
#include "plan/steps.h"

namespace rankcast::mscclpp {
namespace {

class CurrentResolver final : public Resolver {
 public:
  CurrentResolver(const JsonValue& gpu, std::uint32_t member, Connector& connector) {
    for_each_in(gpu, "channels", [&](const JsonValue& entry) {
      const ChannelType type = read_channel_type(required(entry, "channel_type"));
      if (type != ChannelType::in_switch) {
        std::vector<std::uint32_t> numbers;
        for_each_in(entry, "rankcast_channels", [&](const JsonValue& number) {
          numbers.push_back(number.integer(0, 0xffff'ffff));
        });
        std::size_t position = 0;
        required(entry, "connected_to").for_each_item([&](const JsonValue& peer) {
          Channel& channel =
              gpu_.channels[type].emplace_back(connector.connect(member, peer, type));
          channel.number = position < numbers.size() ? numbers[position++] : channel.number;
        });
        return;
      }
      const auto old_key = entry_at(entry, "buff");
      const plan::Buffer buffer = read_buffer(old_key ? *old_key : required(entry, "buffer_type"));
      required(entry, "rank_groups").for_each_item([&](const JsonValue& group) {
        gpu_.groups.push_back(plan::at_members(connector.group(member, required(group, "ranks")),
                                               plan::local(buffer, 0)));
      });
    });
    for_each_in(gpu, "remote_buffers", [&](const JsonValue& remote) {
      remote_buffers_.push_back(
          plan::at_peer(connector.gpu(required(remote, "rank")),
                        plan::local(read_buffer(required(remote, "type")), 0)));
    });
  }

  void begin_block(const JsonValue& block) override {
    block_ = {};
    for_each_in(block, "channels", [&](const JsonValue& entry) {
      const ChannelType type = read_channel_type(required(entry, "channel_type"));
      required(entry, "channel_ids").for_each_item([&](const JsonValue& id) {
        if (type == ChannelType::in_switch) {
          block_.groups.push_back(entry_of(gpu_.groups, id, "switch channel"));
        } else {
          block_.channels[type].push_back(entry_of(gpu_.channels[type], id, "such channel"));
        }
      });
    });
    for_each_in(block, "remote_buffer_refs", [&](const JsonValue& entry) {
      const ChannelType type = read_channel_type(required(entry, "access_channel_type"));
      required(entry, "remote_buffer_ids").for_each_item([&](const JsonValue& id) {
        block_.buffers[type].push_back(entry_of(remote_buffers_, id, "remote buffer"));
      });
    });
  }

  void resolve(const JsonValue& op, Operation& operation) const override {
    if (const auto type = entry_at(op, "channel_type")) {
      operation.channel_type = read_channel_type(*type);
    }
    const ChannelType type = operation.channel_type;
    for_each_in(op, "src_buff", [&](const JsonValue& operand) {
      operation.sources.push_back(operand_of(operand, type));
      operation.source_chunks.push_back(required(operand, "size").integer(1, largest_count));
    });
    for_each_in(op, "dst_buff", [&](const JsonValue& operand) {
      operation.destinations.push_back(operand_of(operand, type));
      operation.destination_chunks.push_back(required(operand, "size").integer(1, largest_count));
    });
    // Loads and stores do not use their channels.
    if (type != ChannelType::in_switch &&
        (operation.sources.empty() || type == ChannelType::port)) {
      for_each_in(op, "channel_ids", [&](const JsonValue& id) {
        operation.channels.push_back(entry_of(block_.channels[type], id, "such channel"));
      });
    }
    if (const auto group = entry_at(op, "tbg_info")) {
      constexpr std::int64_t most_parts = 1024;
      operation.part.count = required(*group, "tbg_size").integer(1, most_parts);
      operation.part.index = required(*group, "tb_id").integer(0, operation.part.count - 1);
    }
    if (const auto fused = entry_at(op, "rankcast_fused")) {
      operation.fused = fused->boolean();
    }
  }

 private:
  template <typename Entry>
  struct ByType {
    std::array<std::vector<Entry>, 4> lists;

    std::vector<Entry>& operator[](ChannelType type) { return lists[static_cast<int>(type)]; }
    const std::vector<Entry>& operator[](ChannelType type) const {
      return lists[static_cast<int>(type)];
    }
  };
  struct Lists {
    ByType<Channel> channels;
    ByType<plan::Operand> buffers;
    std::vector<plan::Operand> groups;
  };

  [[nodiscard]] plan::Operand operand_of(const JsonValue& operand, ChannelType type) const {
    plan::Operand result;
    if (const auto group = entry_at(operand, "switch_channel_id")) {
      result = entry_of(block_.groups, *group, "switch channel");
    } else if (const auto buffer = entry_at(operand, "buffer_id")) {
      result = entry_of(block_.buffers[type], *buffer, "such remote buffer");
    } else {
      result.buffer = read_buffer(required(operand, "type"));
    }
    result.offset = required(operand, "index").integer(-largest_count, largest_count);
    return result;
  }

  Lists gpu_;
  Lists block_;
  std::vector<plan::Operand> remote_buffers_;
};

}  // namespace

std::unique_ptr<Resolver> make_resolver(const JsonValue& gpu, std::uint32_t member,
                                        Connector& connector) {
  return std::make_unique<CurrentResolver>(gpu, member, connector);
}

}  // namespace rankcast::mscclpp
