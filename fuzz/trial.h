#pragma once

#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>

#include "scratch.h"
#include "workload/load/loader.h"

namespace rankcast::fuzz {

/// Saves the input as each of `names`, and loads the first. Any outcome but a workload or an Error
/// is a fault, and so is a workload that cannot be read back after conversion.
inline int try_workload(std::span<const std::uint8_t> input,
                        std::initializer_list<const char*> names, ReadOptions options = {}) {
  const Scratch scratch;
  for (const char* name : names) {
    scratch.save(name, input);
  }
  Warnings warnings;
  Workload workload;
  options.keep_attributes = input.size() % 2 == 0;
  try {
    workload = load_workload(scratch.path(*names.begin()), options, warnings);
  } catch (const Error&) {
    workload.ranks.clear();
  }
  if (constexpr std::size_t most_converted = 8;
      !workload.ranks.empty() && workload.ranks.size() <= most_converted) {
    const std::string copy = scratch.path(input.size() % 4 < 2 ? "copy.json" : "copy.et");
    write_workload(workload, copy);
    if (load_workload(copy, {}, warnings).ranks.size() != workload.ranks.size()) {
      std::abort();
    }
  }
  return 0;
}

}  // namespace rankcast::fuzz
