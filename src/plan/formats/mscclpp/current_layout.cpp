#include <array>

#include "plan/formats/mscclpp/tables.h"
#include "plan/steps.h"

namespace rankcast::mscclpp {
namespace {

class CurrentResolver final : public Resolver {
 public:
  CurrentResolver(const Config& gpu, std::uint32_t member, Connector& connector) {
    for (const Config& entry : items_of(gpu, "channels")) {
      const ChannelType type = read_channel_type(entry.at("channel_type"));
      if (type != ChannelType::in_switch) {
        for (const Config& peer : entry.at("connected_to").items()) {
          Channel& channel =
              gpu_.channels[type].emplace_back(connector.connect(member, peer, type));
          const std::size_t position = &peer - entry.at("connected_to").items().data();
          if (const auto& numbers = items_of(entry, "rankcast_channels");
              position < numbers.size()) {
            channel.number = numbers[position].integer(0, 0xffff'ffff);
          }
        }
        continue;
      }
      const Config* old_key = entry.find("buff");
      const plan::Buffer buffer =
          read_buffer(old_key != nullptr ? *old_key : entry.at("buffer_type"));
      for (const Config& group : entry.at("rank_groups").items()) {
        gpu_.groups.push_back(
            plan::at_members(connector.group(member, group.at("ranks")), plan::local(buffer, 0)));
      }
    }
    for (const Config& remote : items_of(gpu, "remote_buffers")) {
      remote_buffers_.push_back(plan::at_peer(connector.gpu(remote.at("rank")),
                                              plan::local(read_buffer(remote.at("type")), 0)));
    }
  }

  void begin_block(const Config& block) override {
    block_ = {};
    for (const Config& entry : items_of(block, "channels")) {
      const ChannelType type = read_channel_type(entry.at("channel_type"));
      for (const Config& id : entry.at("channel_ids").items()) {
        if (type == ChannelType::in_switch) {
          block_.groups.push_back(entry_of(gpu_.groups, id, "switch channel"));
        } else {
          block_.channels[type].push_back(entry_of(gpu_.channels[type], id, "such channel"));
        }
      }
    }
    for (const Config& entry : items_of(block, "remote_buffer_refs")) {
      const ChannelType type = read_channel_type(entry.at("access_channel_type"));
      for (const Config& id : entry.at("remote_buffer_ids").items()) {
        block_.buffers[type].push_back(entry_of(remote_buffers_, id, "remote buffer"));
      }
    }
  }

  void resolve(const Config& op, Operation& operation) const override {
    if (const Config* type = op.find("channel_type")) {
      operation.channel_type = read_channel_type(*type);
    }
    const ChannelType type = operation.channel_type;
    for (const Config& operand : items_of(op, "src_buff")) {
      operation.sources.push_back(operand_of(operand, type));
      operation.source_chunks.push_back(operand.at("size").integer(1, largest_count));
    }
    for (const Config& operand : items_of(op, "dst_buff")) {
      operation.destinations.push_back(operand_of(operand, type));
      operation.destination_chunks.push_back(operand.at("size").integer(1, largest_count));
    }
    // Loads and stores do not use their channels.
    if (type != ChannelType::in_switch &&
        (operation.sources.empty() || type == ChannelType::port)) {
      for (const Config& id : items_of(op, "channel_ids")) {
        operation.channels.push_back(entry_of(block_.channels[type], id, "such channel"));
      }
    }
    if (const Config* group = op.find("tbg_info")) {
      constexpr std::int64_t most_parts = 1024;
      operation.part.count = group->at("tbg_size").integer(1, most_parts);
      operation.part.index = group->at("tb_id").integer(0, operation.part.count - 1);
    }
    if (const Config* fused = op.find("rankcast_fused")) {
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

  [[nodiscard]] plan::Operand operand_of(const Config& operand, ChannelType type) const {
    plan::Operand result;
    if (const Config* group = operand.find("switch_channel_id")) {
      result = entry_of(block_.groups, *group, "switch channel");
    } else if (const Config* buffer = operand.find("buffer_id")) {
      result = entry_of(block_.buffers[type], *buffer, "such remote buffer");
    } else {
      result.buffer = read_buffer(operand.at("type"));
    }
    result.offset = operand.at("index").integer(-largest_count, largest_count);
    return result;
  }

  Lists gpu_;
  Lists block_;
  std::vector<plan::Operand> remote_buffers_;
};

}  // namespace

std::unique_ptr<Resolver> make_resolver(const Config& gpu, std::uint32_t member,
                                        Connector& connector) {
  return std::make_unique<CurrentResolver>(gpu, member, connector);
}

}  // namespace rankcast::mscclpp
