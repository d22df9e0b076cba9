#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <limits>
#include <pugixml.hpp>
#include <utility>

#include "base/channel.h"
#include "base/choice.h"
#include "base/error.h"
#include "base/io/input_file.h"
#include "base/text.h"
#include "plan/formats/msccl/document.h"

namespace rankcast::msccl {
namespace {

constexpr std::int64_t largest_number = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t largest_block_id = 65'535;
constexpr std::int64_t newest_annotations = 1;

// The attributes of each element, in the order in which files list them. Those after the last one
// that is read are known to occur, and mean nothing here.
constexpr std::string_view algo_attributes[] = {"name",
                                                "proto",
                                                "nchannels",
                                                "nchunksperloop",
                                                "ngpus",
                                                "coll",
                                                "inplace",
                                                "outofplace",
                                                "minBytes",
                                                "maxBytes",
                                                "rankcast",
                                                "rankcast_coll",
                                                "rankcast_message_bytes",
                                                "rankcast_depth",
                                                "rankcast_slice_bytes",
                                                "rankcast_sharers",
                                                "rankcast_pricing",
                                                "redop",
                                                "maxcount",
                                                "nthreads",
                                                "nthreadblocks"};
constexpr std::string_view gpu_attributes[] = {"id", "i_chunks", "o_chunks", "s_chunks"};
constexpr std::string_view copy_attributes[] = {"i_off", "o_off"};
constexpr std::string_view block_attributes[] = {"id",   "send", "recv",
                                                 "chan", "rcv",  "rankcast_route"};
constexpr std::string_view step_attributes[] = {
    "s",      "type", "srcbuf", "srcoff",         "dstbuf",
    "dstoff", "cnt",  "depid",  "deps",           "hasdep",
    "step",   "buf",  "off",    "rankcast_fused", "rankcast_detached"};
enum StepAttribute : std::uint8_t {
  at_s,
  at_type,
  at_srcbuf,
  at_srcoff,
  at_dstbuf,
  at_dstoff,
  at_cnt,
  at_depid,
  at_deps,
  at_hasdep,
  at_step,
  at_buf,
  at_off,
  at_fused,
  at_detached,
};

struct Source {
  std::string_view content;
  Document& document;

  [[nodiscard]] std::string place(std::ptrdiff_t offset) const {
    return place_in_text(document.path, content, std::max<std::ptrdiff_t>(0, offset));
  }
  template <typename Text>
  void warn(const Text& text) const {
    constexpr std::size_t most_warnings = 5;
    if (document.warnings.size() < most_warnings) {
      document.warnings.push_back(text());
    }
  }
};

/// An element's attributes, found in one pass.
class Element {
 public:
  Element(const Source& source, pugi::xml_node node, std::span<const std::string_view> names)
      : source_(source), node_(node), names_(names) {
    std::size_t expected = 0;
    for (const pugi::xml_attribute attribute : node.attributes()) {
      const std::string_view name = attribute.name();
      const std::size_t slot =
          expected < names.size() && names[expected] == name ? expected : slot_of(name);
      if (slot == names.size()) {
        source.warn([&] {
          return fmt::format("{}: the attribute {} is skipped; {}", place(), quote(name),
                             suggest_name(name, names));
        });
        continue;
      }
      if (values_[slot] != nullptr) {
        refuse(place(), fmt::format("the attribute {} is given twice", quote(name)), "keep one");
      }
      values_[slot] = attribute.value();
      expected = slot + 1;
    }
  }

  [[nodiscard]] std::size_t slot_of(std::string_view name) const {
    const auto exact = std::ranges::find(names_, name);
    return (exact != names_.end()
                ? exact
                : std::ranges::find(names_, normalized_name(name), normalized_name)) -
           names_.begin();
  }
  [[nodiscard]] bool has(std::size_t slot) const { return values_[slot] != nullptr; }
  [[nodiscard]] std::string place() const { return source_.place(node_.offset_debug() - 1); }

  [[nodiscard]] std::string_view text(std::size_t slot) const {
    if (!has(slot)) {
      refuse(place(), fmt::format("<{}> has no attribute {}", node_.name(), names_[slot]),
             "add it");
    }
    return trim(values_[slot]);
  }
  [[nodiscard]] std::int64_t integer(std::size_t slot, std::int64_t least,
                                     std::int64_t most = largest_number) const {
    const std::string_view digits = text(slot);
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    const std::optional<std::int64_t> number =
        error == std::errc() && end == digits.data() + digits.size() ? value : to_integer(digits);
    if (!number || *number < least || *number > most) {
      refuse(place(), fmt::format("{} is {}", names_[slot], quote(digits)),
             fmt::format("give a whole number from {} to {}", least, most));
    }
    return *number;
  }
  [[nodiscard]] std::int32_t integer_or(std::size_t slot, std::int32_t otherwise,
                                        std::int64_t least) const {
    return has(slot) ? integer(slot, least) : otherwise;
  }
  [[nodiscard]] bool flag(std::size_t slot) const { return has(slot) && integer(slot, 0, 1) == 1; }

  /// Records which of the first `count` attributes are absent.
  void note_missing(std::size_t count, std::string_view element) const {
    for (std::size_t slot = 0; slot < count; ++slot) {
      if (!has(slot)) {
        source_.document.missing.insert(fmt::format("{} {}", element, names_[slot]));
      }
    }
  }

 private:
  const Source& source_;
  pugi::xml_node node_;
  std::span<const std::string_view> names_;
  std::array<const char*, std::size(algo_attributes)> values_{};
};

bool is_named(pugi::xml_node node, std::string_view name) {
  return node.name() == name || lower_case(node.name()) == name;
}

/// Calls `read` for each child element, and warns of one that it declines.
template <typename Read>
void for_each_child(const Source& source, pugi::xml_node parent, const Read& read) {
  for (const pugi::xml_node child : parent.children()) {
    if (child.type() == pugi::node_element && !read(child)) {
      source.warn([&] {
        return fmt::format("{}: the element {} is skipped inside <{}>",
                           source.place(child.offset_debug() - 1), quote(child.name()),
                           parent.name());
      });
    }
  }
}

plan::Location read_location(const Element& step, std::size_t buffer, std::size_t offset) {
  const std::string_view name =
      step.text(!step.has(buffer) && step.has(at_buf) ? std::size_t{at_buf} : buffer);
  const std::size_t index = name.size() == 1 ? std::string_view("iosIOS").find(name[0]) : name.npos;
  if (index == name.npos) {
    refuse(step.place(), "unknown buffer " + quote(name), "use i, o or s");
  }
  return {static_cast<plan::Buffer>(index % 3),
          step.integer(!step.has(offset) && step.has(at_off) ? std::size_t{at_off} : offset,
                       -largest_number)};
}

Type read_type(const Element& step) {
  const std::string_view name = step.text(at_type);
  const auto* found = std::ranges::find(type_traits, name, &TypeTraits::name);
  if (found == std::end(type_traits)) {
    found = std::ranges::find(type_traits, lower_case(name), &TypeTraits::name);
  }
  if (found == std::end(type_traits)) {
    report_wrong(step.place(), fmt::format("no runtime can execute a step of type {}", quote(name)),
                 "use s, r, rcs, rrc, rrs, rrcs, cpy, re or nop");
  }
  return static_cast<Type>(found - std::begin(type_traits));
}

Instruction read_step(const Source& source, pugi::xml_node node, std::size_t position) {
  const Element step(source, node, step_attributes);
  step.note_missing(at_hasdep + 1, "step");
  Instruction result{.type = read_type(step)};
  if (traits_of(result.type).reads_source) {
    result.source = read_location(step, at_srcbuf, at_srcoff);
  }
  if (traits_of(result.type).writes_destination) {
    result.destination = read_location(step, at_dstbuf, at_dstoff);
  }
  result.count = step.integer_or(at_cnt, 1, -largest_number);
  result.awaited_block = step.integer_or(at_depid, -1, -1);
  result.awaited_step = step.integer_or(at_deps, -1, -1);
  result.publishes = step.flag(at_hasdep);
  result.fused = step.flag(at_fused) && result.type == Type::cpy;
  result.detached = step.flag(at_detached);
  if (step.has(at_s) && std::cmp_not_equal(step.integer(at_s, 0), position)) {
    source.warn([&] {
      return fmt::format("{}: s is {} at position {}; steps run in the order of the file",
                         step.place(), step.text(at_s), position);
    });
  }
  return result;
}

Block read_block(const Source& source, pugi::xml_node node) {
  const Element element(source, node, block_attributes);
  element.note_missing(4, "tb");
  const std::size_t recv = element.slot_of(element.has(element.slot_of("recv")) ? "recv" : "rcv");
  Block block{
      .id = static_cast<std::int32_t>(element.integer(element.slot_of("id"), 0, largest_block_id)),
      .send = element.integer_or(element.slot_of("send"), -1, -largest_number),
      .receive = element.integer_or(recv, -1, -largest_number)};
  constexpr std::int64_t largest_channel = channels_per_route - 1;
  if (const std::size_t slot = element.slot_of("chan"); element.has(slot)) {
    block.channel = element.integer(slot, -1, largest_channel);
  }
  if (const std::size_t slot = element.slot_of("rankcast_route"); element.has(slot)) {
    block.route = element.integer(slot, 0, largest_channel);
  }
  for_each_child(source, node, [&](pugi::xml_node child) {
    const bool is_step = is_named(child, "step") || is_named(child, "op");
    if (is_step) {
      block.steps.push_back(read_step(source, child, block.steps.size()));
    }
    return is_step;
  });
  return block;
}

std::pair<std::int64_t, Gpu> read_gpu(const Source& source, pugi::xml_node node) {
  const Element element(source, node, gpu_attributes);
  element.note_missing(std::size(gpu_attributes), "gpu");
  Gpu gpu{element.integer_or(1, 0, 0), element.integer_or(2, 0, 0), element.integer_or(3, 0, 0)};
  for_each_child(source, node, [&](pugi::xml_node child) {
    if (is_named(child, "tb")) {
      gpu.blocks.push_back(read_block(source, child));
    } else if (is_named(child, "copy")) {
      const Element copy(source, child, copy_attributes);
      gpu.copies.push_back({static_cast<std::int32_t>(copy.integer(0, 0)),
                            static_cast<std::int32_t>(copy.integer(1, 0))});
    } else {
      return false;
    }
    return true;
  });
  return {element.integer(0, 0), std::move(gpu)};
}

void read_collective(const Element& algo, std::size_t slot, Document& document) {
  const std::string_view name = algo.text(slot);
  const std::string normalized = normalized_name(name);
  const bool has_no_postcondition = normalized == "custom" || normalized == "alltoallv" ||
                                    normalized == "send" || normalized == "recv";
  document.collective = has_no_postcondition ? Collective::custom : parse_collective(name);
  if (!document.collective) {
    constexpr std::string_view known[] = {"allreduce", "allgather", "reducescatter",
                                          "alltoall",  "broadcast", "reduce",
                                          "gather",    "scatter",   "custom"};
    refuse(algo.place(), "unknown collective " + quote(name), suggest_name(name, known));
  }
}

void read_settings(const Element& algo, Document& document) {
  const auto with = [&](std::string_view name, const auto& read) {
    if (const std::size_t slot = algo.slot_of(name); algo.has(slot)) {
      read(slot);
    }
  };
  const auto size = [&](std::size_t slot, std::int64_t least) {
    return Bytes(algo.integer(slot, least, Bytes::max().count()));
  };
  algo.note_missing(algo.slot_of("maxBytes") + 1, "algo");
  with("rankcast", [&](auto slot) {
    if (algo.integer(slot, 1) > newest_annotations) {
      refuse(algo.place(),
             fmt::format("it was written in version {} of Rankcast's attributes", algo.text(slot)),
             "use a newer Rankcast");
    }
    document.timing.emplace();
    with("rankcast_message_bytes", [&](auto at) { document.timing->message_bytes = size(at, 1); });
    with("rankcast_depth", [&](auto at) { document.timing->depth = algo.integer(at, 0); });
    with("rankcast_slice_bytes", [&](auto at) { document.timing->slice_bytes = size(at, 1); });
    with("rankcast_sharers", [&](auto at) { document.timing->sharers = algo.integer(at, 1); });
  });
  with("rankcast_pricing", [&](auto /*slot*/) {
    document.warnings.push_back(
        document.path +
        ": it is now timed with the thread blocks that it has, whatever its rankcast_pricing; "
        "export it again to give it as many as the built-in algorithm takes");
  });
  with("name", [&](auto slot) { document.name = algo.text(slot); });
  with("proto", [&](auto slot) {
    document.protocol = static_cast<plan::Protocol>(
        choose(algo.text(slot), protocol_names, algo.place() + ": proto"));
  });
  with("coll", [&](auto slot) {
    document.coll = algo.text(slot);
    read_collective(algo, slot, document);
  });
  with("rankcast_coll", [&](auto slot) { read_collective(algo, slot, document); });
  with("nchunksperloop", [&](auto slot) { document.chunks = algo.integer(slot, 0); });
  with("inplace", [&](auto slot) { document.in_place = algo.flag(slot); });
  with("outofplace", [&](auto slot) { document.out_of_place = algo.flag(slot); });
  with("minBytes", [&](auto slot) { document.least_bytes = size(slot, 0); });
  with("maxBytes", [&](auto slot) { document.most_bytes = size(slot, 0); });
}

/// The sizes of the buffers tell whether a gather or scatter counts one share or all of them.
void count_whole_buffer(Document& document) {
  const std::int64_t ranks = std::ssize(document.gpus);
  const std::int64_t whole = document.chunks * ranks;
  const bool gathers = document.collective == Collective::gather;
  const auto fits_share = [&](const Gpu& gpu) {
    return (gathers ? gpu.input_chunks : gpu.output_chunks) == document.chunks ||
           (gathers ? gpu.output_chunks : gpu.input_chunks) == whole;
  };
  document.counts_one_share = is_counted_by_share(document.collective) && whole > 0 &&
                              whole <= INT32_MAX && std::ranges::any_of(document.gpus, fits_share);
  if (!document.counts_one_share) {
    return;
  }
  document.chunks = static_cast<std::int32_t>(whole);
  for (std::optional<Bytes>* size : {&document.least_bytes, &document.most_bytes}) {
    if (*size) {
      *size = std::min(std::min(**size, unlimited_window) * ranks, unlimited_window);
    }
  }
}

void read_algo(const Source& source, pugi::xml_node node) {
  Document& document = source.document;
  const Element algo(source, node, algo_attributes);
  read_settings(algo, document);
  std::vector<std::pair<std::int64_t, Gpu>> gpus;
  for_each_child(source, node, [&](pugi::xml_node child) {
    if (is_named(child, "gpu")) {
      gpus.push_back(read_gpu(source, child));
    }
    return is_named(child, "gpu");
  });
  if (gpus.empty()) {
    refuse(algo.place(), "<algo> holds no <gpu>", "add one for each rank");
  }
  std::ranges::stable_sort(gpus, {}, &std::pair<std::int64_t, Gpu>::first);
  const std::int64_t stated = algo.integer_or(algo.slot_of("ngpus"), gpus.size(), 1);
  for (auto& [id, gpu] : gpus) {
    const std::int64_t expected = std::ssize(document.gpus);
    if (id != expected && document.faults.empty()) {
      document.faults.push_back(
          {plan::FaultKind::structure, id < expected ? fmt::format("gpu {} appears twice", id)
                                                     : fmt::format("gpu {} is missing", expected)});
    }
    document.gpus.push_back(std::move(gpu));
  }
  if (stated != std::ssize(gpus)) {
    document.faults.push_back(
        {plan::FaultKind::structure, fmt::format("ngpus is {}, but the file has {}", stated,
                                                 counted(std::ssize(gpus), "gpu"))});
  }
  count_whole_buffer(document);
}

}  // namespace

Document parse_xml(std::string_view content, const std::string& path) {
  Document document{.path = path};
  const Source source{content, document};
  // As a fragment, since msccl-tools prints its plan among other text.
  pugi::xml_document xml;
  const pugi::xml_parse_result parsed =
      xml.load_buffer(content.data(), content.size(), pugi::parse_escapes | pugi::parse_fragment,
                      pugi::encoding_utf8);
  if (!parsed) {
    refuse(source.place(parsed.offset),
           fmt::format("invalid XML: {}", lower_case(parsed.description())),
           "check the tags and quotes here, and that the file is whole");
  }
  bool found = false;
  for (const pugi::xml_node node : xml.children()) {
    if (node.type() != pugi::node_element) {
      continue;
    }
    const std::string place = source.place(node.offset_debug() - 1);
    if (!is_named(node, "algo")) {
      refuse(place, fmt::format("the top element is {}, not <algo>", quote(node.name())),
             "give an MSCCL-IR file");
    }
    if (std::exchange(found, true)) {
      refuse(place, "the file holds a second <algo>", "keep each plan in a file of its own");
    }
    read_algo(source, node);
  }
  if (!found) {
    refuse(path, "the file holds no <algo>", "give an MSCCL-IR file");
  }
  return document;
}

}  // namespace rankcast::msccl
