#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/random.h"
#include "cluster/transport.h"
#include "engine/contract/packet_record.h"
#include "engine/network/packet/fifo.h"

namespace rankcast::packet {

/// How many values a connection's packets offer to the hashes of the switches.
inline constexpr std::uint8_t entropy_values = 64;

/// Picks the entropy value of each packet, and so its path, from how earlier ones fared.
class EntropyPicker {
 public:
  enum class Fate : std::uint8_t { clear, marked, lost };

  EntropyPicker(Spraying spraying, std::uint64_t seed) : spraying_(spraying), random_(seed) {}

  std::uint8_t pick() {
    if (spraying_ == Spraying::none) {
      return 0;
    }
    if (!proven_.empty()) {
      return proven_.pop();
    }
    // A value that is passed over has served one turn of its penalty.
    std::uint8_t value = next_in_cycle();
    for (int skipped = 0; penalties_[value] > 0 && skipped < entropy_values / 2; ++skipped) {
      --penalties_[value];
      value = next_in_cycle();
    }
    return value;
  }

  void learn(std::uint8_t value, Fate fate) {
    constexpr int highest_penalty = 15;
    if (spraying_ == Spraying::oblivious) {
      return;
    }
    if (fate != Fate::clear) {
      const int raised = penalties_[value] + (fate == Fate::lost ? 4 : 1);
      penalties_[value] =
          static_cast<std::uint8_t>(raised < highest_penalty ? raised : highest_penalty);
    } else if (spraying_ == Spraying::reps && proven_.size() < entropy_values) {
      proven_.push(value);
    }
  }

 private:
  std::uint8_t next_in_cycle() {
    if (position_ % entropy_values == 0) {
      shuffle_ = static_cast<std::uint8_t>(random_.below(entropy_values));
    }
    return static_cast<std::uint8_t>((position_++ % entropy_values) ^ shuffle_);
  }

  Spraying spraying_;
  Random random_;
  std::uint8_t position_ = 0;
  std::uint8_t shuffle_ = 0;
  std::array<std::uint8_t, entropy_values> penalties_{};
  Fifo<std::uint8_t> proven_;  ///< Values that came back unmarked.
};

/// What an Ultra Ethernet connection keeps besides, since its packets arrive in any order.
struct SprayState {
  enum class Stage : std::uint8_t { in_flight, lost, acknowledged };
  struct SentPacket {
    Time time;
    std::uint16_t payload = 0;
    std::uint8_t entropy = 0;
    Stage stage = Stage::in_flight;
    bool ends_message = false;
    bool asks_ack = false;
  };
  enum class Receipt : std::uint8_t { missing, received, ends_message };

  SprayState(Spraying spraying, std::uint64_t seed) : entropy(spraying, seed) {}

  /// Both ends go on from the next number.
  void forget_packets() {
    packets.restart_at(packets.end_number());
    receipts.restart_at(packets.end_number());
    lost.clear();
    in_flight = Bytes();
    asking = 0;
  }

  // The sender.
  Fifo<SentPacket> packets;  ///< By number, from the first that is not acknowledged.
  Fifo<std::uint32_t> lost;  ///< Those to send again. The first is still lost.
  Bytes in_flight;
  std::uint32_t asking = 0;  ///< The packets in flight that ask for an ACK.
  EntropyPicker entropy;

  // The receiver.
  Fifo<Receipt> receipts;  ///< By number, from the first that is missing.
  std::vector<std::uint32_t> unreported;
  Bytes unreported_bytes;
  std::uint32_t last_request = 0;  ///< The highest packet that asked for an ACK.

  std::array<const PortId*, entropy_values> circuits{};  ///< Each is found when first needed.
};

}  // namespace rankcast::packet
