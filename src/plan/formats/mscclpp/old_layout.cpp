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
  OldResolver(const Config& gpu, std::uint32_t member, Connector& connector) {
    for (const Config& entry : items_of(gpu, "channels")) {
      const ChannelType type = read_channel_type(entry.at("type"));
      if (type == ChannelType::in_switch) {
        const plan::Buffer buffer = read_buffer(entry.at("buff"));
        for (const Config& group : entry.at("rankGroups").items()) {
          gpu_[{type, buffer, buffer}].push_back(
              {type, connector.group(member, group.at("ranks"))});
        }
        continue;
      }
      // The executor pairs a type's channels in order, whatever their buffers.
      for (const Config& peer : entry.at("connectedTo").items()) {
        gpu_[{type, read_buffer(entry.at("srcbuff")), read_buffer(entry.at("dstbuff"))}].push_back(
            connector.connect(member, peer, type));
      }
    }
  }

  void begin_block(const Config& block) override {
    block_.clear();
    for (const Config& entry : items_of(block, "channels")) {
      const Key key = key_of(entry, read_channel_type(entry.at("ctype")));
      for (const Config& id : entry.at("cids").items()) {
        block_[key].push_back(entry_of(gpu_[key], id, "such channel"));
      }
    }
  }

  void resolve(const Config& op, Operation& operation) const override {
    operation.name = current_name_of(operation.name);
    if (const Config* type = op.find("ctype")) {
      operation.channel_type = read_channel_type(*type);
    }
    const bool puts =
        operation.name == "put" || operation.name == "ppkt" || operation.name.starts_with("pws");
    if (operation.channel_type != ChannelType::in_switch) {
      // Puts and gets list their local operands, one for each channel.
      add_local(op, puts && op.find("srcs") != nullptr ? "" : "src", "srcs", operation.sources);
      add_local(op, puts || op.find("dsts") != nullptr ? "" : "dst", "dsts",
                operation.destinations);
    }
    if (operation.name == "get") {
      operation.sources.clear();
    }
    add_remote(op, "i_buff", "i_cids", "src", operation.sources, operation);
    add_remote(op, "o_buff", "o_cids", "dst", operation.destinations, operation);
    const Config* count = op.find("cnt");
    const std::int64_t chunks = count != nullptr ? count->integer(1, largest_count) : 1;
    operation.source_chunks.assign(operation.sources.size(), chunks);
    operation.destination_chunks.assign(operation.destinations.size(), chunks);
  }

 private:
  using Key = std::tuple<ChannelType, plan::Buffer, plan::Buffer>;

  static Key key_of(const Config& pair, ChannelType type) {
    return {type, read_buffer(pair.at("src")), read_buffer(pair.at("dst"))};
  }

  static plan::Operand located(const Config& map, const std::string& prefix) {
    return plan::local(read_buffer(map.at(prefix + "buff")),
                       map.at(prefix + "off").integer(-largest_count, largest_count));
  }

  static void add_local(const Config& op, const std::string& main, std::string_view list,
                        std::vector<plan::Operand>& operands) {
    if (const Config* buffer = main.empty() ? nullptr : op.find(main + "buff");
        buffer != nullptr && buffer->shape != Config::Shape::null) {
      operands.push_back(located(op, main));
    }
    for (const Config& item : items_of(op, list)) {
      operands.push_back(located(item, ""));
    }
  }

  void add_remote(const Config& op, std::string_view pair, std::string_view list,
                  const std::string& main, std::vector<plan::Operand>& operands,
                  Operation& operation) const {
    const ChannelType type = operation.channel_type;
    for (const Config& item : items_of(op, list)) {
      if (type == ChannelType::in_switch) {
        const plan::Operand at = located(op, main);
        operands.push_back(
            plan::at_members(channel_of({type, at.buffer, at.buffer}, item).peer, at));
        continue;
      }
      const Key key = key_of(op.at(pair), type);
      const Channel& channel = operation.channels.emplace_back(channel_of(key, item));
      const Config* offset = item.find("off");
      operands.push_back(plan::at_peer(
          channel.peer,
          plan::local(std::get<2>(key),
                      offset != nullptr ? offset->integer(-largest_count, largest_count) : 0)));
    }
  }

  [[nodiscard]] const Channel& channel_of(const Key& key, const Config& item) const {
    const auto found = block_.find(key);
    if (found == block_.end()) {
      reject_index(item.at("id"), 0, "such channel");
    }
    return entry_of(found->second, item.at("id"), "such channel");
  }

  std::map<Key, std::vector<Channel>> gpu_;
  std::map<Key, std::vector<Channel>> block_;
};

}  // namespace

std::unique_ptr<Resolver> make_old_resolver(const Config& gpu, std::uint32_t member,
                                            Connector& connector) {
  return std::make_unique<OldResolver>(gpu, member, connector);
}

}  // namespace rankcast::mscclpp
