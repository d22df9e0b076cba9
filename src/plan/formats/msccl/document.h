#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "plan/layout.h"
#include "plan/messaging.h"
#include "plan/plan_file.h"

namespace rankcast::msccl {

enum class Type : std::uint8_t { s, r, rcs, rrc, rrs, rrcs, cpy, re, nop };

struct TypeTraits {
  std::string_view name;
  bool receives;
  bool reads_source;
  bool writes_destination;
  bool sends;
};

/// By Type.
inline constexpr TypeTraits type_traits[] = {
    {"s", false, true, false, true},    {"r", true, false, true, false},
    {"rcs", true, false, true, true},   {"rrc", true, true, true, false},
    {"rrs", true, true, false, true},   {"rrcs", true, true, true, true},
    {"cpy", false, true, true, false},  {"re", false, true, true, false},
    {"nop", false, false, false, false}};

constexpr const TypeTraits& traits_of(Type type) { return type_traits[static_cast<int>(type)]; }

/// A <step>. Only the operands that its type uses mean anything.
struct Instruction {
  Type type = Type::nop;
  plan::Location source{plan::Buffer::input, -1};
  plan::Location destination{plan::Buffer::output, -1};
  std::int32_t count = 0;
  std::int32_t awaited_block = -1;
  std::int32_t awaited_step = -1;
  bool publishes = false;  ///< hasdep
  // Rankcast's own attributes. They affect timing alone, and real loaders skip them.
  bool fused = false;  ///< A copy that was part of another step in the exported plan.
  bool detached = false;
};

struct Block {
  std::int32_t id = 0;
  std::int32_t send = -1;
  std::int32_t receive = -1;
  std::int32_t channel = 0;
  std::uint32_t route = 0;  ///< Rankcast's own: see base/channel.h.
  std::vector<Instruction> steps;
};

/// TACCL's request for a copy from input to output before the first step.
struct InitialCopy {
  std::int32_t input = 0;
  std::int32_t output = 0;
};

struct Gpu {
  std::int32_t input_chunks = 0;
  std::int32_t output_chunks = 0;
  std::int32_t scratch_chunks = 0;
  std::vector<Block> blocks;
  std::vector<InitialCopy> copies;
};

/// An MSCCL-IR file.
struct Document {
  std::string path;
  std::string name;
  std::string coll;  ///< As spelled; empty if absent.
  std::optional<Collective> collective;
  plan::Protocol protocol = plan::Protocol::simple;
  std::int32_t chunks = 0;  ///< In the whole buffer, as the window's bytes are.
  /// The file counts chunks and bytes in one rank's share, as RCCL does for a gather or scatter.
  bool counts_one_share = false;
  std::optional<bool> in_place;
  std::optional<bool> out_of_place;
  std::optional<Bytes> least_bytes;
  std::optional<Bytes> most_bytes;
  std::optional<plan::Messaging> timing;
  std::vector<Gpu> gpus;  ///< By id.

  /// As "element attribute": those that real loaders may need and the file lacks.
  std::set<std::string> missing;
  std::vector<plan::Fault> faults;
  std::vector<std::string> warnings;
};

constexpr bool is_counted_by_share(std::optional<Collective> collective) {
  return collective == Collective::gather || collective == Collective::scatter;
}

/// The maxBytes that stands for no limit.
inline constexpr Bytes unlimited_window{std::int64_t{1} << 40};
inline constexpr std::string_view protocol_names[] = {"Simple", "LL", "LL128"};

Document parse_xml(std::string_view content, const std::string& path);
std::string to_xml(const Document& document);

/// With the runtime's meaning of operands and dependencies.
plan::PlanFile to_plan(const Document& document);

}  // namespace rankcast::msccl
