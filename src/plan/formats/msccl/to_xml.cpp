#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "plan/formats/msccl/document.h"
#include "plan/unroll.h"

namespace rankcast::msccl {
namespace {

/// The real loaders know no entities, and keep 63 characters of a name.
std::string loadable_name(std::string_view name) {
  std::string result(name.substr(0, 63));
  std::ranges::replace_if(
      result,
      [](char c) {
        return c < ' ' || c > '~' || std::string_view("\"'<>&").find(c) != std::string_view::npos;
      },
      '_');
  return result;
}

void write_algo_tag(const Document& document, std::string& text) {
  std::int32_t channels = 1;
  for (const Gpu& gpu : document.gpus) {
    for (const Block& block : gpu.blocks) {
      channels = std::max(channels, block.channel + 1);
    }
  }
  const std::int64_t shares = document.counts_one_share ? std::ssize(document.gpus) : 1;
  const std::int64_t least = document.least_bytes.value_or(Bytes()).count();
  const Bytes most = document.most_bytes.value_or(unlimited_window);
  text += fmt::format(
      R"(<algo name="{}" proto="{}" nchannels="{}" nchunksperloop="{}" ngpus="{}" coll="{}" )"
      R"(inplace="{:d}" outofplace="{:d}" minBytes="{}" maxBytes="{}")",
      loadable_name(document.name), protocol_names[static_cast<int>(document.protocol)], channels,
      document.chunks / shares, document.gpus.size(), document.coll,
      document.in_place.value_or(false), document.out_of_place.value_or(false),
      (least + shares - 1) / shares,
      most < unlimited_window ? std::max<std::int64_t>(1, most.count() / shares) : most.count());
  if (const std::optional<plan::Messaging>& timing = document.timing) {
    text += fmt::format(R"( rankcast="1" rankcast_depth="{}")", timing->depth);
    if (timing->message_bytes != Bytes::max()) {
      text += fmt::format(R"( rankcast_message_bytes="{}")", timing->message_bytes.count());
    }
    if (timing->slice_bytes > Bytes()) {
      text += fmt::format(R"( rankcast_slice_bytes="{}" rankcast_sharers="{}")",
                          timing->slice_bytes.count(), timing->sharers);
    }
  }
  if (document.coll == "custom" &&
      document.collective.value_or(Collective::custom) != Collective::custom) {
    text += fmt::format(R"( rankcast_coll="{}")", name_of(*document.collective));
  }
  text += ">\n";
}

/// An operand that the step does not use repeats the other, so that it is a valid local address.
void write_step(const Instruction& step, std::size_t position, std::string& text) {
  const TypeTraits& traits = traits_of(step.type);
  const plan::Location source =
      traits.reads_source || !traits.writes_destination ? step.source : step.destination;
  const plan::Location destination =
      traits.writes_destination || !traits.reads_source ? step.destination : step.source;
  fmt::format_to(
      std::back_inserter(text),
      R"(      <step s="{}" type="{}" srcbuf="{}" srcoff="{}" dstbuf="{}" dstoff="{}" cnt="{}" )"
      R"(depid="{}" deps="{}" hasdep="{:d}"{}{}/>)"
      "\n",
      position, traits.name, plan::letter_of(source.buffer), source.offset,
      plan::letter_of(destination.buffer), destination.offset, step.count, step.awaited_block,
      step.awaited_step, step.publishes, step.fused ? R"( rankcast_fused="1")" : "",
      step.detached ? R"( rankcast_detached="1")" : "");
}

}  // namespace

std::string to_xml(const Document& document) {
  std::string text;
  write_algo_tag(document, text);
  for (const Gpu& gpu : document.gpus) {
    text += fmt::format(R"(  <gpu id="{}" i_chunks="{}" o_chunks="{}" s_chunks="{}">)"
                        "\n",
                        &gpu - document.gpus.data(), gpu.input_chunks, gpu.output_chunks,
                        gpu.scratch_chunks);
    for (const Block& block : gpu.blocks) {
      text +=
          fmt::format(R"(    <tb id="{}" send="{}" recv="{}" chan="{}"{}>)"
                      "\n",
                      block.id, block.send, block.receive, block.channel,
                      block.route == 0 ? "" : fmt::format(R"( rankcast_route="{}")", block.route));
      for (std::size_t position = 0; position < block.steps.size(); ++position) {
        write_step(block.steps[position], position, text);
      }
      text += "    </tb>\n";
    }
    text += "  </gpu>\n";
  }
  return text + "</algo>\n";
}

}  // namespace rankcast::msccl
