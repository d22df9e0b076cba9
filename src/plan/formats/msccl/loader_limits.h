#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/formats/msccl/document.h"

namespace rankcast::msccl {

/// microsoft/msccl, ROCm/rccl and Azure/msccl-executor-nccl.
enum class Target : std::uint8_t { msccl, rccl, azure };
inline constexpr std::string_view target_names[] = {"msccl", "rccl", "azure"};

/// The largest cnt that any loader takes.
inline constexpr std::int32_t most_chunks_in_step = 71;

/// A loader joins `re` steps that share a destination into one, of the last one's cnt. Returns the
/// positions of the steps after which such a run must end, to have one cnt and at most `most`
/// steps.
std::vector<std::size_t> ends_of_reduction_runs(const Block& block, std::size_t most);

/// The largest maxBytes at which no GPU's scratch exceeds `scratch`. microsoft/msccl allocates that
/// much when a communicator is made.
Bytes window_for_scratch(const Document& document, Bytes scratch);

/// What the user of a plan with a root must know, for every runtime.
std::optional<std::string> root_caution(const Document& document);

/// Why that runtime's loader would refuse the file or run it wrongly: one line for each rule that
/// is broken, naming the first place.
std::vector<std::string> loader_objections(const Document& document, Target target);

}  // namespace rankcast::msccl
