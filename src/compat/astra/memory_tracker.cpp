#include "compat/astra/memory_tracker.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <variant>

#include "base/error.h"
#include "base/io/json_writer.h"
#include "base/text.h"
#include "compat/astra/statistics.h"

namespace rankcast::astra {
namespace {

template <typename Visit>
void for_each_tensor(const NodeEvent& event, std::string_view attribute, const Visit& visit) {
  const Node& node = *event.node;
  const AttributeValue* value =
      node.attributes ? find_attribute(*node.attributes, attribute) : nullptr;
  const auto* list = std::get_if<std::vector<std::string>>(value);
  for (std::size_t i = 0; list != nullptr && i < list->size(); i += 2) {
    const double size = i + 1 < list->size() ? to_number((*list)[i + 1]).value_or(-1) : -1;
    if (size < 0 || size > 0x1p50) {
      refuse(fmt::format("rank {}, node {}", event.rank.index(), node.id),
             fmt::format("its {} give no usable size for {}", attribute, quote((*list)[i])),
             "list each tensor's name and then its bytes, or set track-local-mem to 0");
    }
    if (size >= 1) {
      visit((*list)[i], Bytes(static_cast<std::int64_t>(size)));
    }
  }
}

}  // namespace

void MemoryTracker::on_nodes(std::span<const NodeEvent> events) {
  for (const NodeEvent& event : events) {
    auto& tensors = tensors_[event.rank.index()];
    if (is_issue(event)) {
      for_each_tensor(event, "outputs", [&](std::string_view name, Bytes size) {
        tensors.try_emplace(name, Tensor{size, event.time});
      });
    } else if (event.phase == NodePhase::finished) {
      for_each_tensor(event, "inputs", [&](std::string_view name, Bytes size) {
        tensors.try_emplace(name, Tensor{size}).first->second.last_read = event.time;
      });
    }
  }
}

bool MemoryTracker::has_tensors() const {
  return std::ranges::any_of(tensors_, [](const auto& tensors) { return !tensors.empty(); });
}

std::vector<MemoryTracker::Level> MemoryTracker::levels(Rank rank) const {
  std::map<Time, Bytes> changes;
  for (const auto& [name, tensor] : tensors_[rank.index()]) {
    changes[tensor.born] += tensor.size;
    if (tensor.last_read != no_time) {
      changes[tensor.last_read] -= tensor.size;
    }
  }
  std::vector<Level> levels;
  levels.reserve(changes.size());
  Bytes in_use;
  for (const auto& [time, change] : changes) {
    levels.push_back({time, in_use += change});
  }
  return levels;
}

Bytes MemoryTracker::peak(Rank rank) const {
  Bytes most;
  for (const Level& level : levels(rank)) {
    most = std::max(most, level.in_use);
  }
  return most;
}

std::string MemoryTracker::trace(Rank rank, Time finish) const {
  std::string text;
  JsonWriter json(text);
  const auto begin_event = [&](std::string_view name, std::string_view phase, Time time) {
    json.begin_object().key("name").text(name).key("ph").text(phase);
    json.key("ts").number(to_microseconds(time)).key("pid").integer(rank.index());
  };
  json.begin_object().key("traceEvents").begin_array();
  for (const Level& level : levels(rank)) {
    begin_event("GPU Memory Usage (MB)", "C", level.from);
    json.key("args").begin_object().key("Memory_MB");
    json.number(static_cast<double>(level.in_use.count()) / 0x1p20).end_object().end_object();
  }
  const auto& tensors = tensors_[rank.index()];
  std::int64_t row = 0;
  for (const auto& [name, tensor] : std::map(tensors.begin(), tensors.end())) {
    begin_event(name, "X", tensor.born);
    const Time end = tensor.last_read == no_time ? finish : tensor.last_read;
    json.key("dur").number(to_microseconds(end - tensor.born)).key("tid").integer(++row);
    json.key("cat").text("tensorLifetime").key("args").begin_object();
    json.key("size").integer(tensor.size.count()).end_object().end_object();
  }
  json.end_array().end_object();
  return text;
}

}  // namespace rankcast::astra
