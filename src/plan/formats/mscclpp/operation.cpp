#include "plan/formats/mscclpp/operation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/json_value.h"
#include "base/text.h"
#include "plan/steps.h"

namespace rankcast::mscclpp {
namespace {

using plan::Operand;
using plan::Step;

[[noreturn]] void reject_operation(const Operation& operation, const std::string& problem) {
  report_wrong(operation.value->place(), fmt::format("{} {}", operation.name, problem),
               "correct the operation");
}

const Signature& signature_of(const Operation& operation) {
  const auto* found = std::ranges::find(signatures, operation.name, &Signature::name);
  if (found != std::end(signatures)) {
    return *found;
  }
  if (operation.name == "glre") {
    refuse(operation.value->place(),
           "MSCCL++'s DSL writes the operation 'glre', but its executor does not know it",
           "follow the group's reduction with a broadcast, so that they fuse into glres");
  }
  std::vector<std::string_view> known{"nop",         "barrier", "signal", "wait",
                                      "rlxsignal",   "rlxwait", "flush",  "sem_release",
                                      "sem_acquire", "pipeline"};
  std::ranges::transform(signatures, std::back_inserter(known), &Signature::name);
  refuse(operation.value->place(), "unknown operation " + quote(operation.name),
         suggest_name(operation.name, known));
}

std::vector<Operand> marked(const Operation& operation, std::vector<Operand> operands,
                            std::string_view pattern, const char* side) {
  const std::string letters = letters_for(pattern, operands.size());
  if (letters.empty()) {
    reject_operation(operation, fmt::format("cannot have {}", counted(std::ssize(operands), side)));
  }
  for (std::size_t number = 0; number < operands.size(); ++number) {
    operands[number].packets = letters[number] < 'a';
    if (letter_for(operands[number].place, operands[number].packets) != letters[number]) {
      reject_operation(operation,
                       fmt::format("has the wrong kind of buffer as {} {}", side, number));
    }
  }
  return operands;
}

Step move_of(const Operation& operation, std::vector<Operand> sources,
             std::vector<Operand> destinations, std::int64_t chunks) {
  plan::Move move{std::move(sources), std::move(destinations), chunks, operation.part};
  if (operation.fused && operation.name == "copy") {
    move.fixed_bytes = Bytes();
  }
  return {std::move(move)};
}

Step signal_on(const Channel& channel, bool orders_memory) {
  plan::Signal signal{channel.peer_semaphore, channel.peer, std::nullopt, orders_memory};
  if (channel.type == ChannelType::port) {
    signal.port_channel = channel.number;
  }
  return {std::move(signal)};
}

bool add_control_steps(const Operation& operation, std::vector<Step>& steps) {
  const bool relaxed = operation.name.starts_with("rlx");
  const std::string_view name = std::string_view(operation.name).substr(relaxed ? 3 : 0);
  if (name != "signal" && name != "wait" && operation.name != "flush") {
    return false;
  }
  for (const Channel& channel : operation.channels) {
    if (name == "signal") {
      steps.push_back(signal_on(channel, !relaxed));
    } else if (name == "wait") {
      steps.push_back({plan::Wait{channel.own_semaphore, 1, !relaxed}});
    } else {
      steps.push_back({plan::Flush{channel.peer, channel.number}});
    }
  }
  return true;
}

void add_port_steps(const Operation& operation, const std::vector<Operand>& sources,
                    const std::vector<Operand>& destinations, std::vector<Step>& steps) {
  const std::string& name = operation.name;
  if (name != "put" && name != "pws" && name != "pwsf" && name != "ppkt" && name != "rppkt") {
    reject_operation(operation, "cannot use a port channel");
  }
  if (operation.channels.size() != destinations.size()) {
    reject_operation(operation, "needs one port channel for each destination");
  }
  if (name == "rppkt") {
    // The block's threads wait for the packets, meet, and then make the requests.
    steps.push_back(move_of(operation, sources, {}, operation.source_chunks[0]));
    steps.emplace_back();
  }
  for (std::size_t number = 0; number < destinations.size(); ++number) {
    const Channel& channel = operation.channels[number];
    if (destinations[number].peer.evaluate({}) != channel.peer) {
      reject_operation(operation,
                       fmt::format("writes to gpu {} through a channel to gpu {}",
                                   destinations[number].peer.evaluate({}), channel.peer));
    }
    Operand source = sources[std::min(number, sources.size() - 1)];
    source.packets = destinations[number].packets;
    steps.push_back(move_of(operation, {source},
                            {through_port(channel.peer, destinations[number], channel.number)},
                            operation.destination_chunks[number]));
    if (name.starts_with("pws")) {
      steps.push_back(signal_on(channel, true));
    }
  }
  for (std::size_t number = 0; name == "pwsf" && number < destinations.size(); ++number) {
    steps.push_back(
        {plan::Flush{operation.channels[number].peer, operation.channels[number].number}});
  }
}

}  // namespace

std::string letters_for(std::string_view pattern, std::size_t operands) {
  if (!pattern.ends_with('*')) {
    return std::string(operands == pattern.size() ? pattern : "");
  }
  const std::string_view fixed = pattern.substr(0, pattern.size() - 2);
  return operands < fixed.size()
             ? ""
             : std::string(fixed).append(operands - fixed.size(), pattern[fixed.size()]);
}

char letter_for(plan::Place place, bool packets) {
  const int kind = place == plan::Place::local ? 0 : (place == plan::Place::member_set ? 2 : 1);
  return (packets ? "LRG" : "lrg")[kind];
}

void add_steps(const Operation& operation, std::vector<Step>& steps) {
  if (add_control_steps(operation, steps)) {
    return;
  }
  const Signature& signature = signature_of(operation);
  const std::vector<Operand> sources =
      marked(operation, operation.sources, signature.sources, "source");
  const std::vector<Operand> destinations =
      marked(operation, operation.destinations, signature.destinations, "destination");
  const std::int64_t chunks = operation.source_chunks[0];
  const auto differs = [&](std::int64_t other) { return other != chunks; };
  if (signature.pairwise ? operation.source_chunks != operation.destination_chunks
                         : std::ranges::any_of(operation.source_chunks, differs) ||
                               std::ranges::any_of(operation.destination_chunks, differs)) {
    reject_operation(operation, "has sources and destinations that differ in size or number");
  }
  if (operation.channel_type == ChannelType::port) {
    add_port_steps(operation, sources, destinations, steps);
  } else if (operation.name.starts_with("pws")) {
    reject_operation(operation, "needs a port channel");
  } else if (!signature.pairwise) {
    steps.push_back(move_of(operation, sources, destinations, chunks));
  } else {
    for (std::size_t number = 0; number < sources.size(); ++number) {
      Operand source = sources[number];
      source.buffer =
          operation.name == "put" ? sources[0].buffer : source.buffer;  // As the kernel has it.
      steps.push_back(
          move_of(operation, {source}, {destinations[number]}, operation.source_chunks[number]));
    }
  }
}

}  // namespace rankcast::mscclpp
