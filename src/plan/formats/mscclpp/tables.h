#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "base/io/config.h"
#include "plan/formats/mscclpp/operation.h"

namespace rankcast::mscclpp {

inline constexpr std::int64_t largest_count = 0x7fff'ffff;

/// The items of a list that may be absent.
const std::vector<Config>& items_of(const Config& map, std::string_view key);
plan::Buffer read_buffer(const Config& value);
ChannelType read_channel_type(const Config& value);
[[noreturn]] void reject_index(const Config& value, std::size_t size, std::string_view noun);

/// The entry of `table` that `value` numbers.
template <typename Entry>
const Entry& entry_of(const std::vector<Entry>& table, const Config& value, std::string_view noun) {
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
  Channel connect(std::uint32_t member, const Config& peer, ChannelType type);
  /// The member set with these ranks, which must include `member`.
  std::uint32_t group(std::uint32_t member, const Config& ranks);
  [[nodiscard]] std::uint32_t gpu(const Config& value) const;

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
  virtual void begin_block(const Config& block) = 0;
  /// `operation` comes with its name and place.
  virtual void resolve(const Config& op, Operation& operation) const = 0;
};

std::unique_ptr<Resolver> make_resolver(const Config& gpu, std::uint32_t member,
                                        Connector& connector);
std::unique_ptr<Resolver> make_old_resolver(const Config& gpu, std::uint32_t member,
                                            Connector& connector);

}  // namespace rankcast::mscclpp
