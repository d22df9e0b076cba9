#include "workload/formats/chakra/group_file.h"

#include "base/io/config.h"

namespace rankcast::chakra {

GroupTable read_group_file(const std::string& path) {
  GroupTable groups;
  const Config file = read_json(path);
  for (const Config& entry : file.entries()) {
    const Config* list = &entry;
    if (entry.shape == Config::Shape::map) {
      entry.allow_keys({"involvedNPUs", "implGranularity"});
      list = &entry.at("involvedNPUs");
    }
    std::vector<Rank> members;
    for (const Config& rank : list->items()) {
      members.emplace_back(rank.integer(0, max_ranks - 1));
    }
    groups.define(entry.key, std::move(members), entry.place);
  }
  return groups;
}

}  // namespace rankcast::chakra
