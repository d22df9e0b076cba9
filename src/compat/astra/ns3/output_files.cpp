#include "compat/astra/ns3/output_files.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "cluster/transport.h"

namespace rankcast::astra {
namespace {

std::int64_t whole_nanoseconds(Time time) { return time.count() / 1000; }

}  // namespace

Ns3Files::Ns3Files(const Ns3Network& network, PacketRecord& record)
    : record_(record),
      payload_(network.cluster.transport->payload),
      message_times_(network.outputs.message_times),
      pauses_(network.outputs.pauses) {
  record.message_readers.emplace_back(
      [this](const MessageTiming& message) { write_message(message); });
  if (!network.outputs.queues.empty()) {
    queues_.emplace(network.outputs.queues);
    record.queue_watches.push_back(
        {network.outputs.first_queue_sample, nanoseconds(100), Bytes(1000),
         [this](std::span<const QueueSample> samples) { write_queues(samples); }});
  }
}

void Ns3Files::write_message(const MessageTiming& message) {
  const auto address = [](DeviceId host) { return 0x0b00'0001U + 256 * host.index(); };
  // That back end counts 48 bytes a packet here, whatever its headers have.
  const Bytes with_headers =
      message.bytes + Bytes(48) * divide_rounding_up(message.bytes.count(), payload_.count());
  const auto sending =
      static_cast<std::int64_t>(work_of(with_headers) / 1000 / message.slowest.count());
  message_times_.write(fmt::format("{:08x} {:08x} {} 100 {} {} {} {}\n", address(message.from),
                                   address(message.to), message.source_port, message.bytes.count(),
                                   whole_nanoseconds(message.start),
                                   whole_nanoseconds(message.end - message.start),
                                   whole_nanoseconds(message.round_trip) + sending));
}

void Ns3Files::write_queues(std::span<const QueueSample> samples) {
  fmt::memory_buffer text;
  const auto line_of = [&](const QueueSample& sample) {
    return std::pair(sample.time, record_.ports[sample.port].device);
  };
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const PortRecord& port = record_.ports[samples[i].port];
    if (i == 0 || line_of(samples[i - 1]) != line_of(samples[i])) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{}time {} {}"), i == 0 ? "" : "\n",
                     whole_nanoseconds(samples[i].time), port.device.index());
    }
    fmt::format_to(fmt::appender(text), FMT_COMPILE(" j {} {}"), port.number,
                   samples[i].bytes.count());
  }
  text.push_back('\n');
  queues_->write({text.data(), text.size()});
}

void Ns3Files::commit() {
  std::vector<PauseEvent> events = record_.pause_events;
  std::ranges::stable_sort(
      events, {}, [](const PauseEvent& event) { return std::pair(event.time, event.port); });
  for (const PauseEvent& event : events) {
    const PortRecord& port = record_.ports[event.port];
    pauses_.write(fmt::format("{} {} {} {} {}\n", whole_nanoseconds(event.time),
                              port.device.index(), port.at_switch ? 1 : 0, port.number,
                              event.pauses ? 1 : 0));
  }
  message_times_.commit();
  pauses_.commit();
  if (queues_) {
    queues_->commit();
  }
}

std::string Ns3Files::opening_line() const {
  return fmt::format("maxRtt={} maxBdp={}\n", whole_nanoseconds(record_.longest_round_trip),
                     record_.largest_window.count());
}

}  // namespace rankcast::astra
