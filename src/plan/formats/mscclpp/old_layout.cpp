#include <algorithm>

#include "plan/formats/mscclpp/tables.h"
#include "plan/steps.h"

// Up to v0.7 a channel is tied to a pair of buffers, and an operation names peers by channel.

namespace rankcast::mscclpp {
namespace {

std::string current_name_of(const std::string& old_name) {
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {"rrc", "rre"},      {"rrcs", "rres"}, {"rs", "res"},   {"rpkt", "repkt"},
      {"rspkt", "respkt"}, {"tpkt", "cpkt"}, {"cpkt", "upkt"}};
  const auto* found =
      std::ranges::find(renamed, old_name, [](const auto& pair) { return pair.first; });
  return found == std::end(renamed) ? old_name : std::string(found->second);
}

class OldResolver final : public Resolver {
 public:
  OldResolver(const JsonValue& gpu, std::uint32_t member, Connector& connector) {
    for_each_in(gpu, "channels", [&](const JsonValue& entry) {
      const ChannelType type = read_channel_type(required(entry, "type"));
      if (type == ChannelType::in_switch) {
        const plan::Buffer buffer = read_buffer(required(entry, "buff"));
        required(entry, "rankGroups").for_each_item([&](const JsonValue& group) {
          gpu_[{type, buffer, buffer}].push_back(
              {type, connector.group(member, required(group, "ranks"))});
        });
        return;
      }
      // The executor pairs a type's channels in order, whatever their buffers.
      required(entry, "connectedTo").for_each_item([&](const JsonValue& peer) {
        gpu_[{type, read_buffer(required(entry, "srcbuff")),
              read_buffer(required(entry, "dstbuff"))}]
            .push_back(connector.connect(member, peer, type));
      });
    });
  }

  void begin_block(const JsonValue& block) override {
    block_.clear();
    for_each_in(block, "channels", [&](const JsonValue& entry) {
      const Key key = key_of(entry, read_channel_type(required(entry, "ctype")));
      required(entry, "cids").for_each_item([&](const JsonValue& id) {
        block_[key].push_back(entry_of(gpu_[key], id, "such channel"));
      });
    });
  }

  void resolve(const JsonValue& op, Operation& operation) const override {
    operation.name = current_name_of(operation.name);
    if (const auto type = entry_at(op, "ctype")) {
      operation.channel_type = read_channel_type(*type);
    }
    const bool puts =
        operation.name == "put" || operation.name == "ppkt" || operation.name.starts_with("pws");
    if (operation.channel_type != ChannelType::in_switch) {
      // Puts and gets list their local operands, one for each channel.
      add_local(op, puts && entry_at(op, "srcs") ? "" : "src", "srcs", operation.sources);
      add_local(op, puts || entry_at(op, "dsts") ? "" : "dst", "dsts", operation.destinations);
    }
    if (operation.name == "get") {
      operation.sources.clear();
    }
    add_remote(op, "i_buff", "i_cids", "src", operation.sources, operation);
    add_remote(op, "o_buff", "o_cids", "dst", operation.destinations, operation);
    const auto count = entry_at(op, "cnt");
    const std::int64_t chunks = count ? count->integer(1, largest_count) : 1;
    operation.source_chunks.assign(operation.sources.size(), chunks);
    operation.destination_chunks.assign(operation.destinations.size(), chunks);
  }

 private:
  using Key = std::tuple<ChannelType, plan::Buffer, plan::Buffer>;

  static Key key_of(const JsonValue& pair, ChannelType type) {
    return {type, read_buffer(required(pair, "src")), read_buffer(required(pair, "dst"))};
  }

  static plan::Operand located(const JsonValue& map, const std::string& prefix) {
    return plan::local(read_buffer(required(map, prefix + "buff")),
                       required(map, prefix + "off").integer(-largest_count, largest_count));
  }

  static void add_local(const JsonValue& op, const std::string& main, std::string_view list,
                        std::vector<plan::Operand>& operands) {
    if (const auto buffer = main.empty() ? std::nullopt : entry_at(op, main + "buff");
        buffer && !buffer->is_null()) {
      operands.push_back(located(op, main));
    }
    for_each_in(op, list, [&](const JsonValue& item) { operands.push_back(located(item, "")); });
  }

  void add_remote(const JsonValue& op, std::string_view pair, std::string_view list,
                  const std::string& main, std::vector<plan::Operand>& operands,
                  Operation& operation) const {
    const ChannelType type = operation.channel_type;
    for_each_in(op, list, [&](const JsonValue& item) {
      if (type == ChannelType::in_switch) {
        const plan::Operand at = located(op, main);
        operands.push_back(
            plan::at_members(channel_of({type, at.buffer, at.buffer}, item).peer, at));
        return;
      }
      const Key key = key_of(required(op, pair), type);
      const Channel& channel = operation.channels.emplace_back(channel_of(key, item));
      const auto offset = entry_at(item, "off");
      operands.push_back(plan::at_peer(
          channel.peer, plan::local(std::get<2>(key),
                                    offset ? offset->integer(-largest_count, largest_count) : 0)));
    });
  }

  [[nodiscard]] const Channel& channel_of(const Key& key, const JsonValue& item) const {
    const auto found = block_.find(key);
    if (found == block_.end()) {
      reject_index(required(item, "id"), 0, "such channel");
    }
    return entry_of(found->second, required(item, "id"), "such channel");
  }

  std::map<Key, std::vector<Channel>> gpu_;
  std::map<Key, std::vector<Channel>> block_;
};

}  // namespace

std::unique_ptr<Resolver> make_old_resolver(const JsonValue& gpu, std::uint32_t member,
                                            Connector& connector) {
  return std::make_unique<OldResolver>(gpu, member, connector);
}

}  // namespace rankcast::mscclpp
