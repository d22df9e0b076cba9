#include "workload/kernels/kernel_classifier.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/io/config.h"
#include "base/text.h"

namespace rankcast {
namespace {

constexpr std::string_view built_in_patterns =
#include "kernels.inc"
    ;

constexpr std::array<std::string_view, 6> class_names{"memory", "product", "attention",
                                                      "fixed",  "library", "communication"};

KernelTraits traits_named_by(const Config& entry) {
  const std::string key = normalized_name(entry.key);
  if (const auto* name = std::ranges::find(class_names, key); name != class_names.end()) {
    return {.kind = static_cast<KernelClass>(name - class_names.begin())};
  }
  if (const auto* name = std::ranges::find(number_type_names, key);
      name != number_type_names.end()) {
    return {.type = static_cast<NumberType>(name - number_type_names.begin())};
  }
  const auto collective = parse_collective(key);
  if (!collective) {
    refuse(entry.place, quote(entry.key) + " is not a class of kernel",
           "use product, attention, memory, fixed, library, communication, a collective such as "
           "all_reduce, or a type such as fp8");
  }
  return {.kind = KernelClass::collective, .collective = *collective};
}

/// Parameters name types from any library, which say nothing of the kernel itself.
std::string_view without_parameters(std::string_view name) {
  const std::size_t end = name.rfind(')');
  if (end == std::string_view::npos || name.find_first_of(":>", end) != std::string_view::npos) {
    return name;
  }
  int depth = 0;
  for (std::size_t i = end + 1; i-- > 0;) {
    depth += name[i] == ')' ? 1 : (name[i] == '(' ? -1 : 0);
    if (depth == 0) {
      return name.substr(0, i);
    }
  }
  return name;
}

bool holds_in_order(std::string_view text, const std::vector<std::string>& parts) {
  return std::ranges::all_of(parts, [&](const std::string& part) {
    const std::size_t found = text.find(part);
    text.remove_prefix(found == std::string_view::npos ? 0 : found + part.size());
    return found != std::string_view::npos;
  });
}

}  // namespace

std::string_view name_of(KernelClass kind) {
  return kind == KernelClass::collective ? "collective"
                                         : class_names[static_cast<std::size_t>(kind)];
}

KernelClassifier::KernelClassifier(std::string_view patterns, const std::string& place) {
  add_rules(patterns, place);
  add_rules(built_in_patterns, "the built-in kernel patterns");
}

void KernelClassifier::add_rules(std::string_view patterns, const std::string& place) {
  const Config document = parse_yaml(patterns, place);
  if (document.shape == Config::Shape::null) {
    return;
  }
  for (const Config& entry : document.entries()) {
    const KernelTraits traits = traits_named_by(entry);
    for (const Config& pattern : one_or_many(entry)) {
      const std::string text = lower_case(trim(without_parameters(pattern.text())));
      if (text.empty()) {
        refuse(pattern.place, "a pattern is empty", "give a part of the kernel's name");
      }
      const std::vector<std::string_view> parts = split(text, '*');
      rules_.push_back({std::vector<std::string>(parts.begin(), parts.end()), traits});
    }
  }
}

const KernelTraits& KernelClassifier::traits_of(const std::string& name) {
  const auto [entry, is_new] = known_.try_emplace(name);
  KernelTraits& traits = entry->second;
  if (!is_new) {
    return traits;
  }
  const std::string function = lower_case(without_parameters(name));
  for (const Rule& rule : rules_) {
    const bool is_open = rule.traits.type ? !traits.type : !traits.is_listed;
    if (is_open && holds_in_order(function, rule.parts)) {
      traits =
          rule.traits.type
              ? KernelTraits{traits.kind, traits.collective, rule.traits.type, traits.is_listed}
              : KernelTraits{rule.traits.kind, rule.traits.collective, traits.type, true};
    }
  }
  return traits;
}

}  // namespace rankcast
