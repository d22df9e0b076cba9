#include "plan/builtin/algorithm.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "plan/builtin/library/library_filter.h"

namespace rankcast::collectives {
namespace {

struct MethodName {
  std::string_view name;
  Method method;
};

// A method's first name is the one that is printed.
constexpr auto method_names = std::to_array<MethodName>({
    {"auto", Method::automatic},
    {"ring", Method::ring},
    {"multi-ring", Method::multi_ring},
    {"direct", Method::direct},
    {"halving-doubling", Method::halving_doubling},
    {"tree", Method::tree},
    {"bruck", Method::bruck},
    {"pairwise", Method::pairwise},
    {"switch", Method::in_switch},
    {"merged-rings", Method::merged_rings},
    {"default", Method::automatic},
    {"one-ring", Method::ring},
    {"one-direct", Method::direct},
    {"hd", Method::halving_doubling},
    {"one-halving-doubling", Method::halving_doubling},
    {"recursive-doubling", Method::halving_doubling},
    {"binomial", Method::halving_doubling},
    {"double-binary-tree", Method::tree},
    {"dbt", Method::tree},
    {"in-switch", Method::in_switch},
    {"nvls", Method::in_switch},
});

struct Hierarchy {
  std::string_view name;
  bool scatter_between_levels;
  Overlap overlap;
};

constexpr auto hierarchies = std::to_array<Hierarchy>({
    {"hierarchical", true, Overlap::none},
    {"pipelined", true, Overlap::pipelined},
    {"rotated", true, Overlap::rotated},
    {"per-dimension", false, Overlap::none},
});

std::uint32_t parse_window(std::string_view text, Method method, const std::string& place) {
  if (method != Method::direct && method != Method::pairwise &&
      method != Method::halving_doubling) {
    refuse(place, fmt::format("{} takes no window, but got {}", name_of(method), quote(text)),
           "only direct, pairwise and halving-doubling have one, as in direct:4");
  }
  const auto window = to_integer(trim(text));
  if (!window || *window < 1 || *window > std::numeric_limits<std::int32_t>::max()) {
    refuse(place, fmt::format("the window {} is not a positive whole number", quote(text)),
           "write it as in direct:4");
  }
  return static_cast<std::uint32_t>(*window);
}

LevelAlgorithm parse_level(std::string_view text, const std::string& place) {
  const auto name_end = std::min(text.find_first_of(":0123456789"), text.size());
  const auto name = normalized_name(trim(text.substr(0, name_end)));
  const auto* known = std::ranges::find_if(
      method_names, [&](const MethodName& entry) { return normalized_name(entry.name) == name; });
  if (known == method_names.end()) {
    refuse(place, fmt::format("unknown algorithm {}", quote(text)),
           suggest_name(text, algorithm_names()));
  }
  if (name_end == text.size()) {
    return {known->method, 0};
  }
  const auto window = text.substr(name_end + (text[name_end] == ':' ? 1 : 0));
  return {known->method, parse_window(window, known->method, place)};
}

Algorithm library_algorithm(std::string_view text, const std::string& place) {
  const auto slash = std::min(text.find('/'), text.size());
  LibraryRestriction restriction{std::string(text.substr(0, slash)),
                                 std::string(text.substr(std::min(slash + 1, text.size())))};
  LibraryFilter().restrict(restriction, place, place);
  return {.library = std::move(restriction)};
}

}  // namespace

Algorithm parse_algorithm(std::string_view text, const std::string& place) {
  const auto colon = text.find(':');
  const auto head = normalized_name(trim(text.substr(0, colon)));
  if (head == "nccl") {
    return library_algorithm(colon == std::string_view::npos ? "" : text.substr(colon + 1), place);
  }
  const auto* hierarchy = std::ranges::find_if(
      hierarchies, [&](const Hierarchy& entry) { return normalized_name(entry.name) == head; });
  Algorithm algorithm;
  if (hierarchy != hierarchies.end()) {
    algorithm.scatter_between_levels = hierarchy->scatter_between_levels;
    algorithm.overlap = hierarchy->overlap;
    text = colon == std::string_view::npos ? "auto" : text.substr(colon + 1);
  }
  algorithm.levels.clear();
  for (const auto level : split(text, ',')) {
    algorithm.levels.push_back(parse_level(trim(level), place));
  }
  if (algorithm.levels.empty()) {
    algorithm.levels.push_back(parse_level(text, place));
  }
  algorithm.hierarchical = hierarchy != hierarchies.end() || algorithm.levels.size() > 1;
  return algorithm;
}

std::string_view name_of(Method method) {
  return std::ranges::find(method_names, method, &MethodName::method)->name;
}

std::string name_of(const Algorithm& algorithm) {
  if (const auto& library = algorithm.library) {
    const auto rest =
        library->algorithms + (library->protocols.empty() ? "" : "/") + library->protocols;
    return rest.empty() ? "nccl" : "nccl:" + rest;
  }
  std::string name;
  for (const auto& hierarchy : hierarchies) {
    if (algorithm.hierarchical && hierarchy.overlap == algorithm.overlap &&
        hierarchy.scatter_between_levels == algorithm.scatter_between_levels) {
      name = fmt::format("{}:", hierarchy.name);
    }
  }
  for (const auto& level : algorithm.levels) {
    name += &level == algorithm.levels.data() ? "" : ",";
    name += name_of(level.method);
    name += level.window == 0 ? "" : fmt::format(":{}", level.window);
  }
  return name;
}

std::vector<std::string_view> algorithm_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : method_names) {
    if (entry.name == name_of(entry.method)) {
      names.push_back(entry.name);
    }
  }
  for (const auto& hierarchy : hierarchies) {
    names.push_back(hierarchy.name);
  }
  names.emplace_back("nccl");
  return names;
}

bool implements(Method method, Collective collective) {
  using enum Collective;
  const auto among = [collective](std::initializer_list<Collective> list) {
    return std::ranges::find(list, collective) != list.end();
  };
  switch (method) {
    case Method::halving_doubling:
      return !among({alltoall, sendrecv, custom});
    case Method::tree:
      return among({all_reduce, broadcast, reduce});
    case Method::bruck:
      return among({all_reduce, all_gather, reduce_scatter, alltoall, barrier});
    case Method::merged_rings:
      return among({all_reduce, all_gather, reduce_scatter});
    case Method::in_switch:
    case Method::multi_ring:
      return among({all_reduce, all_gather, reduce_scatter, broadcast, reduce});
    default:
      return collective != custom;
  }
}

}  // namespace rankcast::collectives
