#pragma once

#include <deque>
#include <vector>

#include "api/jobs/prepared_job.h"

namespace rankcast {

/// Finds the links that several jobs use and yet cannot fill. All traffic on such a link comes
/// from, or goes to, links of single jobs whose bandwidths add up to no more than its own. The
/// jobs must have run alone, and must keep to the routes that they had then.
std::vector<LinkId> find_slack_links(const std::deque<PreparedJob>& jobs);

}  // namespace rankcast
