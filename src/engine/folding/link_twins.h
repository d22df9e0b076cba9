#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/contract/twins.h"
#include "engine/survey/survey.h"

namespace rankcast::engine {

/// For Twins::of_link. Unlike Symmetry it covers links that cannot fill up, which take no part in
/// timing but are reported: links are twins if they carry the same for each class of users.
std::vector<LinkId> find_link_twins(const Survey& survey, const Twins& twins);

}  // namespace rankcast::engine
