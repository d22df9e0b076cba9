#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.h"

namespace rankcast {
class JsonValue;
}

namespace rankcast::mscclpp {

/// The scratch buffer of a plan with reuse_resources. With double buffering a call has half.
inline constexpr Bytes reused_scratch = mebibytes(64);

enum class ChannelType : std::uint8_t { none, memory, port, in_switch };

/// One end of a memory or port channel.
struct Channel {
  ChannelType type = ChannelType::memory;
  std::uint32_t peer = 0;
  std::uint32_t number = 0;  ///< Picks its route. By default, its position among those of the pair.
  std::uint32_t own_semaphore = 0;
  std::uint32_t peer_semaphore = 0;
};

/// An operation with its ids resolved, under its name in the current layout. Remote operands have
/// Place::peer or Place::member_set, and none is marked as packets yet.
struct Operation {
  std::string name;
  const JsonValue* value = nullptr;  ///< In its file, for errors.
  std::vector<plan::Operand> sources;
  std::vector<plan::Operand> destinations;
  std::vector<std::int64_t> source_chunks;
  std::vector<std::int64_t> destination_chunks;
  std::vector<Channel> channels;
  ChannelType channel_type = ChannelType::none;
  plan::Part part;
  bool fused = false;  ///< A copy that was part of another step in the plan that Rankcast exported.
};

/// The operands of a data operation, as letters: l for local, r for remote and g for a switch's
/// group, in capitals for packets. A last letter before '*' stands for any number, none included.
struct Signature {
  std::string_view name;
  std::string_view sources;
  std::string_view destinations;
  bool pairwise = false;  ///< Each source goes to its own destination.
};

inline constexpr Signature signatures[] = {
    {"copy", "l", "l"},          {"put", "ll*", "rr*", true},  {"get", "rr*", "ll*", true},
    {"re", "ll*", "l"},          {"res", "ll*", "lr*"},        {"rre", "lr*", "l"},
    {"rres", "lr*", "lr*"},      {"glres", "g", "g"},          {"gstore", "l", "g"},
    {"cpkt", "l", "L"},          {"upkt", "L", "l"},           {"ppkt", "ll*", "RR*", true},
    {"rppkt", "L", "RR*"},       {"repkt", "lL*", "l"},        {"respkt", "lL*", "lR*"},
    {"recpkt", "lL*", "lL"},     {"recspkt", "lL*", "lLR*"},   {"gstorepkt", "L", "G"},
    {"pws", "ll*", "rr*", true}, {"pwsf", "ll*", "rr*", true},
};

/// A signature's letters for this many operands; empty if it does not take that many.
std::string letters_for(std::string_view pattern, std::size_t operands);
char letter_for(plan::Place place, bool packets);

/// Appends the steps of a data operation, or of a signal, wait or flush on channels.
void add_steps(const Operation& operation, std::vector<plan::Step>& steps);

}  // namespace rankcast::mscclpp
