#include "results/report/recording.h"

#include <algorithm>

namespace rankcast::report {
namespace {

/// Kernel names run to thousands of characters, nearly all of them template arguments.
constexpr std::size_t longest_name = 200;

/// Numbers the items of a table in the order in which they are first used.
class UsedItems {
 public:
  std::int64_t number_of(std::int64_t item) {
    if (item < 0) {
      return item;
    }
    const auto [entry, is_new] = numbers_.try_emplace(item, std::ssize(items_));
    if (is_new) {
      items_.push_back(item);
    }
    return entry->second;
  }
  [[nodiscard]] const std::vector<std::int64_t>& items() const { return items_; }

 private:
  std::unordered_map<std::int64_t, std::int64_t> numbers_;
  std::vector<std::int64_t> items_;
};

}  // namespace

std::int64_t Recording::intern(std::string_view text) {
  if (text.empty()) {
    return -1;
  }
  std::string kept(text.substr(0, longest_name));
  kept += text.size() > longest_name ? "..." : "";
  const auto [entry, is_new] = string_ids_.try_emplace(std::move(kept), std::ssize(strings_));
  if (is_new) {
    strings_.push_back(entry->first);
  }
  return entry->second;
}

Recording::Box Recording::box_of(const Slice& slice, std::int64_t rank) {
  const Label label{.kind = slice.kind,
                    .name = intern(slice.name),
                    .bytes = slice.bytes.value_or(Bytes(-1)).count(),
                    .peer = slice.peer.valid() ? std::int64_t{slice.peer.index()} : -1,
                    .collective = intern(slice.collective),
                    .communicator = intern(slice.communicator),
                    .algorithm = intern(slice.algorithm),
                    .step = slice.step ? std::int64_t{*slice.step} : -1,
                    .rank = rank};
  const auto [entry, is_new] = label_ids_.try_emplace(label, labels_.size());
  if (is_new) {
    labels_.push_back(label);
  }
  return {slice.reached, slice.start, slice.end, slice.node.value_or(0), slice.flow, entry->second};
}

void Recording::add(const Slice& slice) {
  const std::uint32_t track = layout_.place(slice).track;
  while (boxes_.size() < layout_.tracks().size()) {
    tracks_of_[slice.rank].push_back(static_cast<std::uint32_t>(boxes_.size()));
    boxes_.emplace_back();
  }
  boxes_[track].push_back(box_of(slice, -1));
}

void Recording::add_to_critical_path(const Slice& slice) {
  critical_.push_back(box_of(slice, slice.rank.index()));
}

class Recording::Writer {
 public:
  Writer(const Recording& recording, JsonWriter& json) : recording_(recording), json_(json) {}

  /// Runs of boxes that fit into `resolution` become one, which the longest of them names.
  static std::vector<Box> merged(const std::vector<Box>& boxes, Time resolution) {
    std::vector<Box> result;
    Time longest;
    for (const Box& box : boxes) {
      if (result.empty() || box.end - result.back().start >= resolution) {
        result.push_back(box);
        longest = box.end - box.start;
        continue;
      }
      Box& run = result.back();
      if (box.end - box.start > longest) {
        longest = box.end - box.start;
        run.label = box.label;
      }
      run.end = box.end;
      run.flow = 0;
      ++run.count;
    }
    return result;
  }

  /// Seven numbers a box. Times are picoseconds, each relative to the one before to keep it short.
  void write_boxes(const std::vector<Box>& boxes, Time resolution) {
    json_.begin_array();
    Time previous_end;
    for (const Box& box : merged(boxes, resolution)) {
      json_.integer((box.start - previous_end).count())
          .integer((box.end - box.start).count())
          .integer((box.start - box.reached).count())
          .integer(labels_.number_of(box.label))
          .unsigned_integer(box.node)
          .unsigned_integer(box.flow)
          .integer(box.count);
      previous_end = box.end;
    }
    json_.end_array();
  }

  void write_tracks(std::vector<std::uint32_t> ids, Time resolution) {
    const std::vector<Track>& tracks = recording_.layout_.tracks();
    std::ranges::stable_sort(ids, {}, [&](std::uint32_t id) { return tracks[id].order; });
    json_.begin_array();
    for (const std::uint32_t id : ids) {
      json_.begin_object().key("name").text(tracks[id].name);
      json_.key("lane").boolean(tracks[id].parent.has_value()).key("boxes");
      write_boxes(recording_.boxes_[id], resolution);
      json_.end_object();
    }
    json_.end_array();
  }

  void write_tables() {
    UsedItems strings;
    json_.key("labels").begin_array();
    for (const std::int64_t item : labels_.items()) {
      const Label& label = recording_.labels_[item];
      json_.begin_array().integer(static_cast<std::int64_t>(label.kind));
      for (const auto text : {label.name, label.collective, label.communicator, label.algorithm}) {
        json_.integer(strings.number_of(text));
      }
      json_.integer(label.bytes).integer(label.peer).integer(label.step).integer(label.rank);
      json_.end_array();
    }
    json_.end_array().key("strings").begin_array();
    for (const std::int64_t item : strings.items()) {
      json_.text(recording_.strings_[item]);
    }
    json_.end_array();
  }

 private:
  const Recording& recording_;
  JsonWriter& json_;
  UsedItems labels_;
};

Time Recording::write(JsonWriter& json, std::span<const Rank> ranks, std::size_t most_boxes) const {
  const auto count_boxes = [&](Time resolution) {
    std::size_t count = Writer::merged(critical_, resolution).size();
    for (const Rank rank : ranks) {
      for (const std::uint32_t track : tracks_of_.at(rank)) {
        count += Writer::merged(boxes_[track], resolution).size();
      }
    }
    return count;
  };
  Time resolution;
  while (resolution < time_limit && count_boxes(resolution) > most_boxes) {
    resolution = std::max(resolution * 2, microseconds(1));
  }

  Writer writer(*this, json);
  json.key("critical");
  writer.write_boxes(critical_, resolution);
  json.key("tracks").begin_array();
  for (const Rank rank : ranks) {
    writer.write_tracks(tracks_of_.at(rank), resolution);
  }
  json.end_array();
  writer.write_tables();
  return resolution;
}

}  // namespace rankcast::report
