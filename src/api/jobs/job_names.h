#pragma once

#include <span>
#include <string>
#include <vector>

#include "rankcast/jobs.h"

namespace rankcast {

/// Each job's own name, or else its stem, numbered if that is not unique. Refuses equal own names.
std::vector<std::string> name_jobs(std::span<const Job> jobs, std::span<const std::string> stems);

/// For errors.
std::string place_of(const Job& job, const std::string& name);

}  // namespace rankcast
