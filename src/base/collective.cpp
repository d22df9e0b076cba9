#include "base/collective.h"

#include <array>
#include <string>
#include <utility>

#include "base/text.h"

namespace rankcast {
namespace {

constexpr std::array<std::string_view, 11> collective_names{
    "all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast", "reduce",
    "gather",     "scatter",    "sendrecv",       "barrier",  "custom"};

constexpr std::array<std::pair<std::string_view, Collective>, 5> collective_aliases{{
    {"a2a", Collective::alltoall},
    {"all2all", Collective::alltoall},
    {"bcast", Collective::broadcast},
    {"reducescatterblock", Collective::reduce_scatter},
    {"sendreceive", Collective::sendrecv},
}};

}  // namespace

std::string_view name_of(Collective collective) {
  return collective_names[static_cast<std::size_t>(collective)];
}

std::optional<Collective> parse_collective(std::string_view name) {
  std::string normalized = normalized_name(name);
  // nccl-tests calls its programs all_reduce_perf and so on.
  if (constexpr std::string_view suffix = "perf"; normalized.ends_with(suffix)) {
    normalized.resize(normalized.size() - suffix.size());
  }
  for (std::size_t i = 0; i < collective_names.size(); ++i) {
    if (normalized == normalized_name(collective_names[i])) {
      return static_cast<Collective>(i);
    }
  }
  for (const auto& [alias, collective] : collective_aliases) {
    if (normalized == alias) {
      return collective;
    }
  }
  return std::nullopt;
}

bool has_root(Collective collective) {
  return collective == Collective::broadcast || collective == Collective::reduce ||
         collective == Collective::gather || collective == Collective::scatter;
}

Bytes whole_buffer(Collective collective, Bytes input, std::uint32_t members) {
  if (collective != Collective::all_gather && collective != Collective::gather) {
    return input;
  }
  return Int128{input.count()} * members > Bytes::max().count() ? Bytes::max() : input * members;
}

double bus_factor(Collective collective, std::uint32_t members) {
  const double others = members == 0 ? 0 : (members - 1.0) / members;
  switch (collective) {
    case Collective::all_reduce:
      return 2 * others;
    case Collective::all_gather:
    case Collective::reduce_scatter:
    case Collective::alltoall:
    case Collective::gather:
    case Collective::scatter:
      return others;
    default:
      return 1;
  }
}

}  // namespace rankcast
