#include "workload/formats/chakra/exporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/io/file_guard.h"
#include "base/io/json_writer.h"
#include "base/io/output_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "workload/formats/chakra/extensions.h"
#include "workload/formats/chakra/group_file.h"
#include "workload/formats/chakra/node_export.h"
#include "workload/formats/chakra/record_cache.h"
#include "workload/group_table.h"

namespace rankcast::chakra {
namespace {

/// ASTRA-sim takes only positive numbers as names. Unused groups, and an unnamed group of all
/// ranks, get none.
std::vector<std::string> number_groups(const Workload& workload) {
  std::vector<bool> is_used(workload.groups.size());
  for (const RankTrace& trace : workload.ranks) {
    for (const GroupId id : trace.groups) {
      is_used[id.index()] = true;
    }
  }
  std::vector<std::string> names(workload.groups.size());
  std::set<std::int64_t> taken;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::int64_t number = to_integer(workload.groups[i].name).value_or(0);
    if (is_used[i] && number > 0 && number <= INT32_MAX && taken.insert(number).second) {
      names[i] = std::to_string(number);
    }
  }
  std::int64_t next = 1;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (is_used[i] && names[i].empty() &&
        !is_unnamed_world(workload.groups[i], workload.ranks.size())) {
      while (taken.contains(next)) {
        ++next;
      }
      names[i] = std::to_string(next++);
    }
  }
  return names;
}

std::string group_file_text(const ExportContext& context) {
  std::string text;
  JsonWriter json(text, 1);
  json.begin_object();
  for (std::size_t i = 0; i < context.group_names.size(); ++i) {
    if (!context.group_names[i].empty()) {
      json.key(context.group_names[i]).begin_array();
      for (const Rank member : context.workload.groups[i].members) {
        json.integer(member.index());
      }
      json.end_array();
    }
  }
  json.end_object();
  return text.ends_with('\n') ? text : text + '\n';
}

bool defines_all_groups(GroupTable existing, const ExportContext& context) {
  for (std::size_t i = 0; i < context.group_names.size(); ++i) {
    if (const std::string& name = context.group_names[i]; !name.empty()) {
      const GroupId id = existing.id_of(name);
      if (existing.groups()[id.index()].members != context.workload.groups[i].members) {
        return false;
      }
    }
  }
  return true;
}

/// Whether the group file must be written, and may be.
bool needs_group_file(const std::string& path, const std::string& prefix,
                      const ExportContext& context) {
  if (!path_exists(path)) {
    return true;
  }
  const UnguardedReads comparing;
  if (defines_all_groups(read_group_file(path), context)) {
    return false;
  }
  for (const std::string& name : file_names_in(context.folder)) {
    const std::size_t ending = std::min(name.find(".0.et"), name.find(".0.json"));
    if (ending != std::string::npos && context.folder + name.substr(0, ending) != prefix) {
      refuse(path, fmt::format("this file holds other groups, which {} may need", name),
             "convert into another folder");
    }
  }
  return true;
}

}  // namespace

void write_et_workload(const Workload& workload, const std::string& prefix) {
  const auto path_of = [&](std::size_t rank) { return fmt::format("{}.{}.et", prefix, rank); };
  if (const std::string stale = path_of(workload.ranks.size()); path_exists(stale)) {
    refuse(stale,
           fmt::format("this file would be read as one more rank, after the {} to be written",
                       workload.ranks.size()),
           "remove the old files, or choose another name");
  }
  const ExportContext context{workload, number_groups(workload), folder_of(prefix)};
  const std::string group_file = context.folder + std::string(group_file_name);
  const bool writes_groups = needs_group_file(group_file, prefix, context);
  RecordCache cache(context);
  std::string bytes;
  OutputFiles files;
  for (std::size_t rank = 0; rank < workload.ranks.size(); ++rank) {
    bytes.clear();
    append_et_header(bytes, "0.0.4", pack_header(workload, rank));
    bytes += cache.records_of(Rank(rank));
    files.add(path_of(rank), bytes);
  }
  if (writes_groups) {
    files.add(group_file, group_file_text(context));
  }
  files.commit();
}

}  // namespace rankcast::chakra
