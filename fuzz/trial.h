#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>

#include "workload/load/loader.h"

namespace rankcast::fuzz {

/// Saves the input as each of `names`, and loads the first. Any outcome but a workload or an Error
/// is a fault, and so is a workload that cannot be read back after conversion.
inline int try_workload(std::span<const std::uint8_t> input,
                        std::initializer_list<const char*> names, ReadOptions options = {}) {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("rankcast-fuzz-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  for (const char* name : names) {
    std::ofstream(folder / name, std::ios::binary)
        .write(reinterpret_cast<const char*>(input.data()), std::ssize(input));
  }
  Warnings warnings;
  Workload workload;
  options.keep_attributes = input.size() % 2 == 0;
  try {
    workload = load_workload(folder / *names.begin(), options, warnings);
  } catch (const Error&) {
    workload.ranks.clear();
  }
  if (constexpr std::size_t most_converted = 8;
      !workload.ranks.empty() && workload.ranks.size() <= most_converted) {
    const std::string copy = folder / (input.size() % 4 < 2 ? "copy.json" : "copy.et");
    write_workload(workload, copy);
    if (load_workload(copy, {}, warnings).ranks.size() != workload.ranks.size()) {
      std::abort();
    }
  }
  std::filesystem::remove_all(folder);
  return 0;
}

}  // namespace rankcast::fuzz
