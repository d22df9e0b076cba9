#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/io/json_value.h"
#include "plan/formats/mscclpp/operation.h"

namespace rankcast::mscclpp {

inline constexpr std::int64_t largest_count = 0x7fff'ffff;

/// The entry with exactly this key, as the executor looks it up. Refuses a repeated key.
std::optional<JsonValue> entry_at(const JsonValue& map, std::string_view key);
JsonValue required(const JsonValue& map, std::string_view key);

/// Visits the items of a list that may be absent.
template <typename Visit>
void for_each_in(const JsonValue& map, std::string_view key, const Visit& visit) {
  if (const std::optional<JsonValue> list = entry_at(map, key)) {
    list->for_each_item(visit);
  }
}

plan::Buffer read_buffer(const JsonValue& value);
ChannelType read_channel_type(const JsonValue& value);
[[noreturn]] void reject_index(const JsonValue& value, std::size_t size, std::string_view noun);

/// The entry of `table` that `value` numbers.
template <typename Entry>
const Entry& entry_of(const std::vector<Entry>& table, const JsonValue& value,
                      std::string_view noun) {
  const auto index = static_cast<std::size_t>(value.integer(0, largest_count));
  if (index >= table.size()) {
    reject_index(value, table.size(), noun);
  }
  return table[index];
}

/// Pairs the channels of all GPUs, and gives each direction of each pair a semaphore of the plan.
/// The plan must already have a role for each member, with its own semaphores.
class Connector {
 public:
  explicit Connector(plan::Plan& plan) : plan_(plan) {}

  /// The next channel of `member` to the GPU that `peer` numbers. Those of one type pair up in
  /// order.
  Channel connect(std::uint32_t member, const JsonValue& peer, ChannelType type);
  /// The member set with these ranks, which must include `member`.
  std::uint32_t group(std::uint32_t member, const JsonValue& ranks);
  [[nodiscard]] std::uint32_t gpu(const JsonValue& value) const;

 private:
  using Key = std::tuple<std::uint32_t, std::uint32_t, ChannelType>;
  std::uint32_t semaphore(const Key& from_to, std::uint32_t position);

  plan::Plan& plan_;
  std::map<Key, std::uint32_t> opened_;
  std::map<std::pair<Key, std::uint32_t>, std::uint32_t> semaphores_;
  std::map<std::vector<std::uint32_t>, std::uint32_t> groups_;
};

/// Resolves the operations of one GPU in one of the two layouts.
class Resolver {
 public:
  virtual ~Resolver() = default;
  virtual void begin_block(const JsonValue& block) = 0;
  /// `operation` comes with its name and its value.
  virtual void resolve(const JsonValue& op, Operation& operation) const = 0;
};

std::unique_ptr<Resolver> make_resolver(const JsonValue& gpu, std::uint32_t member,
                                        Connector& connector);
std::unique_ptr<Resolver> make_old_resolver(const JsonValue& gpu, std::uint32_t member,
                                            Connector& connector);

}  // namespace rankcast::mscclpp
