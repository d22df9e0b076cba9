#include "api/run/kept_options.h"

#include <string>
#include <variant>
#include <vector>

#include "api/options/option_words.h"

namespace rankcast {
namespace {

constexpr const char* generator_flags_entry = "gen_transformer_flags";

}  // namespace

void keep_options(Workload& workload, const TransformerOptions& options) {
  workload.metadata.push_back({generator_flags_entry, words_of(options)});
}

std::optional<TransformerOptions> kept_options(const Workload& workload) {
  const auto* words = std::get_if<std::vector<std::string>>(
      find_attribute(workload.metadata, generator_flags_entry));
  if (words == nullptr) {
    return std::nullopt;
  }
  TransformerOptions options;
  read_words(*words, options_of(options), generator_flags_entry);
  return options;
}

}  // namespace rankcast
