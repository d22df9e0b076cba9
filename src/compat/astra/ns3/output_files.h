#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/io/output_file.h"
#include "compat/astra/ns3/configuration.h"
#include "engine/contract/packet_record.h"

namespace rankcast::astra {

/// Writes fct.txt, pfc.txt and qlen.txt, as the ns-3 back end does.
class Ns3Files {
 public:
  /// Opens the files, and asks the record for what they need. It must stay where it is.
  Ns3Files(const Ns3Network& network, PacketRecord& record);
  Ns3Files(const Ns3Files&) = delete;
  Ns3Files& operator=(const Ns3Files&) = delete;
  ~Ns3Files() = default;

  /// After the run.
  void commit();
  /// What that back end prints before it simulates.
  [[nodiscard]] std::string opening_line() const;

 private:
  void write_message(const MessageTiming& message);
  void write_queues(std::span<const QueueSample> samples);

  const PacketRecord& record_;
  Bytes payload_;
  OutputFile message_times_;
  OutputFile pauses_;
  std::optional<OutputFile> queues_;
};

}  // namespace rankcast::astra
