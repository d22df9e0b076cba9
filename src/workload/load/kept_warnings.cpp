#include "workload/load/kept_warnings.h"

#include <algorithm>
#include <string_view>
#include <variant>

namespace rankcast {
namespace {

constexpr std::string_view kept_warnings_name = "rankcast_warnings";

/// A flag or key that changed nothing has left no mark on the workload, and a copy states its unit.
bool ends_with_conversion(std::string_view warning) {
  constexpr std::string_view phrases[] = {" is not used", " has no effect here", " no time_unit"};
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return warning.find(phrase) != std::string_view::npos;
  });
}

/// A doubt about a node outlives conversion, and is found again at another place.
std::string without_place(std::string warning) {
  const std::size_t start = warning.find(" (first ");
  if (start != std::string::npos) {
    warning.erase(start, warning.rfind(')') - start);
  }
  return warning;
}

}  // namespace

void keep_warnings(Workload& workload, const std::vector<std::string>& fresh, Warnings& warnings) {
  Warnings kept;
  std::erase_if(workload.metadata, [&](const Attribute& attribute) {
    const auto* texts = std::get_if<std::vector<std::string>>(&attribute.value);
    if (attribute.name != kept_warnings_name || texts == nullptr) {
      return false;
    }
    for (const std::string& text : *texts) {
      if (std::ranges::count(fresh, without_place(text), without_place) == 0) {
        kept.add(text);
        warnings.add(text);
      }
    }
    return true;
  });
  for (const std::string& text : fresh) {
    warnings.add(text);
    if (!ends_with_conversion(text)) {
      kept.add(text);
    }
  }
  if (!kept.messages().empty()) {
    workload.metadata.push_back({std::string(kept_warnings_name), kept.messages()});
  }
}

}  // namespace rankcast
