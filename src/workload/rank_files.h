#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rankcast {

/// The files of one workload: PREFIX.N.et and the like, profiles that state their ranks, or one
/// file without a rank in its name.
struct RankFiles {
  std::string name;                ///< The prefix or the file's stem, without its folder.
  std::string folder;              ///< Empty, or ending in '/'.
  std::vector<std::string> paths;  ///< In rank order, unless they are profiles.
  bool numbered = false;
  std::uint32_t first_rank = 0;  ///< Not zero only if there is one file.
};

/// `path` is a prefix, a folder or any one of the files. Refuses a gap in the ranks, and a folder
/// with several workloads.
RankFiles find_rank_files(const std::string& path);

/// This file alone, even if its name holds a number.
RankFiles single_file(const std::string& path);

}  // namespace rankcast
