#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/options/tables.h"

namespace rankcast {

/// The flags that turn `base` into `table`, which are the options of two structs of one type. They
/// cannot clear an option, and hold no clusters, plans or lists.
std::vector<std::string> words_between(const Options& base, const Options& table);

template <typename Struct>
std::vector<std::string> words_of(Struct options, Struct base = {}) {
  return words_between(options_of(base), options_of(options));
}

/// Sets the options that such words name. A refusal names `place`.
void read_words(std::span<const std::string> words, const Options& table, const std::string& place);

/// As they would be typed into a shell.
std::string command_line(std::span<const std::string> words);

}  // namespace rankcast
