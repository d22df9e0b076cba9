#pragma once

#include <string>
#include <string_view>

#include "compat/nccl/protocol/protocol.h"
#include "plan/builtin/selector.h"

namespace rankcast::live {

/// NCCL_ALGO, NCCL_PROTO and MSCCL_XML_FILES, as a rank's environment has them.
struct LibrarySettings {
  std::string algorithms;
  std::string protocols;
  std::string plan_files;

  friend bool operator==(const LibrarySettings&, const LibrarySettings&) = default;
};

/// From the payload of a join.
LibrarySettings settings_in(std::string_view payload);

/// Rejects the values that NCCL rejects. It is stricter about spelling than --algorithm is.
void check_spelling(const LibrarySettings& settings);
/// What still holds for this collective, given that --algorithm and --system come first.
LibrarySettings left_by(const collectives::SelectorOptions& selection, Collective collective,
                        LibrarySettings settings);
/// Rejects a call for which the settings leave NCCL nothing to choose, on any hardware.
void check_choice(const LibrarySettings& settings, wire::Function function);

}  // namespace rankcast::live
