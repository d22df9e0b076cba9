#include "compat/astra/ns3/config_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "base/text.h"

namespace rankcast::astra {
namespace {

// clang-format off
constexpr auto ns3_keys = std::to_array<std::string_view>({
    "ACK_HIGH_PRIO", "ALPHA_RESUME_INTERVAL", "BUFFER_SIZE", "CC_MODE", "CLAMP_TARGET_RATE",
    "DCTCP_RATE_AI", "ENABLE_QCN", "ENABLE_TRACE", "ERROR_RATE_PER_LINK", "EWMA_GAIN", "FAST_REACT",
    "FAST_RECOVERY_TIMES", "FCT_OUTPUT_FILE", "FLOW_FILE", "GLOBAL_T", "HAS_WIN", "HEADROOM_FACTOR",
    "INT_MULTI", "KMAX_MAP", "KMIN_MAP", "L2_ACK_INTERVAL", "L2_BACK_TO_ZERO", "L2_CHUNK_SIZE",
    "LINK_DOWN", "MIN_RATE", "MI_THRESH", "MULTI_RATE", "NIC_TOTAL_PAUSE_TIME",
    "PACKET_PAYLOAD_SIZE", "PAUSE_TIME", "PFC_OUTPUT_FILE", "PINT_LOG_BASE", "PINT_PROB",
    "PMAX_MAP", "QLEN_MON_END", "QLEN_MON_FILE", "QLEN_MON_START", "RATE_AI", "RATE_BOUND",
    "RATE_DECREASE_INTERVAL", "RATE_HAI", "RP_TIMER", "SAMPLE_FEEDBACK", "SIMULATOR_STOP_TIME",
    "TOPOLOGY_FILE", "TRACE_FILE", "TRACE_OUTPUT_FILE", "USE_DYNAMIC_PFC_THRESHOLD", "U_TARGET",
    "VAR_WIN"});
// clang-format on

struct PlacedWord {
  std::string text;
  std::string place;
  bool follows_hash = false;
  bool starts_line = false;
};

std::vector<PlacedWord> words_in(std::string_view content, const std::string& path) {
  std::vector<PlacedWord> words;
  std::size_t number = 0;
  for (const std::string_view line : split(content, '\n')) {
    const std::string place = fmt::format("{}:{}", path, ++number);
    std::istringstream stream{std::string(line)};
    PlacedWord word{.place = place, .starts_line = true};
    for (; stream >> word.text; word.starts_line = false) {
      word.follows_hash = word.follows_hash || word.text.starts_with('#');
      words.push_back(word);
    }
  }
  return words;
}

bool is_ns3_key(std::string_view word) { return std::ranges::count(ns3_keys, word) > 0; }

}  // namespace

double Ns3Words::Word::number(double least, double most) const {
  const std::optional<double> value = to_number(text);
  if (!value || *value < least || *value > most) {
    refuse(place, fmt::format("{} has the value {}", key, quote(text)),
           fmt::format("give a number from {} to {}", least, most));
  }
  return *value;
}

std::int64_t Ns3Words::Word::integer(std::int64_t least, std::int64_t most) const {
  const std::optional<std::int64_t> value = to_integer(text);
  if (!value || *value < least || *value > most) {
    refuse(place, fmt::format("{} has the value {}", key, quote(text)),
           fmt::format("give a whole number from {} to {}", least, most));
  }
  return *value;
}

Ns3Words::Ns3Words(std::string_view content, std::string path, Warnings& warnings)
    : path_(std::move(path)) {
  const std::vector<PlacedWord> words = words_in(content, path_);
  for (auto next = words.begin(); next != words.end();) {
    const PlacedWord& key = *next++;
    const auto* known = std::ranges::find(ns3_keys, key.text);
    if (known == ns3_keys.end()) {
      if (key.starts_line && !key.follows_hash) {
        warnings.add(fmt::format("{}: {} is skipped, here as in ns-3; {}", key.place,
                                 quote(key.text), suggest_name(key.text, ns3_keys)));
      }
      continue;
    }
    const auto take = [&] {
      if (next == words.end() || is_ns3_key(next->text)) {
        refuse(key.place, key.text + " lacks a value",
               known->ends_with("_MAP") ? "give a count, and that many pairs of a rate and a value"
                                        : "write its value after it");
      }
      ++next;
      return Word{key.text, next[-1].text, next[-1].place};
    };
    if (key.follows_hash) {
      warnings.add(fmt::format("{}: ns-3 knows no comments, so {} counts although it follows a '#'",
                               key.place, key.text));
    }
    std::vector<Word>& values = values_[*known];
    values.clear();
    std::int64_t count = *known == "LINK_DOWN" ? 3 : 1;
    if (known->ends_with("_MAP")) {
      count = 2 * take().integer(0, 1'000'000);
    }
    while (std::ssize(values) < count) {
      values.push_back(take());
    }
  }
}

const std::vector<Ns3Words::Word>& Ns3Words::values(std::string_view key) const {
  static const std::vector<Word> none;
  const auto found = values_.find(key);
  return found == values_.end() ? none : found->second;
}

Ns3Words::Word Ns3Words::value(std::string_view key, std::string_view otherwise) const {
  const std::vector<Word>& given = values(key);
  return given.empty() ? Word{std::string(key), std::string(otherwise), path_} : given.front();
}

bool Ns3Words::flag(std::string_view key, bool otherwise) const {
  return value(key, otherwise ? "1" : "0").integer(0, 0xffff'ffff) != 0;
}

}  // namespace rankcast::astra
