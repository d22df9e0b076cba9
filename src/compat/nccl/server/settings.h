#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compat/nccl/protocol/protocol.h"
#include "plan/builtin/selector.h"

namespace rankcast::live {

/// What a rank's environment and configuration files say.
struct LibrarySettings {
  std::string algorithms;  ///< NCCL_ALGO.
  std::string protocols;   ///< NCCL_PROTO.
  std::string plan_files;  ///< MSCCL_XML_FILES.
  bool nvls = true;        ///< NCCL_NVLS_ENABLE.
  /// The names of those that may change a time on real GPUs, and do not here.
  std::vector<std::string> unsimulated;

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
