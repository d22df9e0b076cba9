#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "workload/costs/rank_program.h"

namespace rankcast {

/// Makes each rank run its program `times` times, starting each when it has ended the one before.
/// Ranks that shared a program or costs still do. Refuses, at `place`, what memory cannot hold.
void repeat_rank_programs(std::span<RankProgram> rank_programs, std::uint32_t times,
                          const std::string& place);

}  // namespace rankcast
