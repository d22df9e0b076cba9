#include "cluster/transport.h"

#include <fmt/core.h>

#include <array>
#include <memory>

#include "base/choice.h"
#include "base/unit_text.h"
#include "cluster/formats/yaml/sections.h"

namespace rankcast {
namespace {

Bytes size_between(const Config& value, Bytes least, Bytes most) {
  const Bytes size = value.size();
  if (size < least || size > most) {
    refuse(value.place, fmt::format("{} is {}", value.key, quote(value.text())),
           fmt::format("give a size from {} to {}", format_size(least), format_size(most)));
  }
  return size;
}

/// A name, or a map of the name and the control's own settings.
void read_congestion_control(const Config& value, Transport& transport) {
  const bool has_settings = value.shape == Config::Shape::map;
  const Config& name = has_settings ? value.at("name") : value;
  transport.control = ControlSetting{name.key, name.text(), name.place};
  for (const Config& setting : value.children) {
    if (&setting != &name) {
      transport.control_settings.push_back({setting.key, setting.text(), setting.place});
    }
  }
}

void read_marking(const Config& value, Transport& transport) {
  if (value.shape != Config::Shape::map) {
    transport.marks = value.boolean();
    return;
  }
  value.allow_keys({"min", "max", "probability"});
  const Bytes least = size_between(value.at("min"), Bytes(), gibibytes(1024));
  const Config* probability = value.find("probability");
  transport.marking = {least, size_between(value.at("max"), least, gibibytes(1024)),
                       probability != nullptr ? probability->number(0, 1) : 1};
}

void refuse_keys_of_other_protocol(const Config& section, TransportProtocol protocol) {
  const bool is_roce = protocol == TransportProtocol::roce;
  using Keys = std::vector<std::string_view>;
  for (const std::string_view key :
       is_roce ? Keys{"spraying", "queue"} : Keys{"pfc", "buffer", "headroom"}) {
    if (const Config* value = section.find(key)) {
      refuse(value->place,
             fmt::format("{} is for the protocol {}", key, is_roce ? "ultra-ethernet" : "roce"),
             "remove it, or choose that protocol");
    }
  }
}

Time read_timeout(const Config& value) {
  const Time timeout = value.time();
  if (timeout < microseconds(1) || timeout > milliseconds(1'000'000)) {
    refuse(value.place, "timeout is " + quote(value.text()), "give a time from 1 us to 1000 s");
  }
  return timeout;
}

}  // namespace

void read_transport(const Config& section, Cluster& cluster) {
  constexpr std::array<std::string_view, 2> protocols{"roce", "ultra-ethernet"};
  constexpr std::array<std::string_view, 4> sprayings{"reps", "bitmap", "oblivious", "none"};
  section.allow_keys({"protocol", "congestion_control", "payload", "header", "ack_size",
                      "ack_interval", "window", "timeout", "spraying", "pfc", "buffer", "headroom",
                      "queue", "ecn", "loss"});
  Transport to = cluster.transport ? *cluster.transport : Transport();
  to.place = section.place;
  const auto read = [&](std::string_view key, const auto& take) {
    if (const Config* value = section.find(key)) {
      take(*value);
    }
  };
  const auto read_size = [&](std::string_view key, auto& size, Bytes least, Bytes most) {
    read(key, [&](const Config& value) { size = size_between(value, least, most); });
  };
  read("protocol", [&](const Config& value) {
    to.protocol = static_cast<TransportProtocol>(choose(value.text(), protocols, value.place));
  });
  refuse_keys_of_other_protocol(section, to.protocol);
  read("congestion_control", [&](const Config& value) { read_congestion_control(value, to); });
  read_size("payload", to.payload, Bytes(64), kibibytes(63));
  read_size("header", to.header, Bytes(1), Bytes(512));
  read_size("ack_size", to.ack_size, Bytes(), Bytes(512));
  read_size("ack_interval", to.ack_interval, Bytes(1), mebibytes(64));
  read_size("buffer", to.buffer, to.payload, gibibytes(1024));
  read_size("queue", to.queue, 2 * to.payload + Bytes(1024), gibibytes(1));
  read("window", [&](const Config& value) { to.window = value.boolean(); });
  read("timeout", [&](const Config& value) { to.timeout = read_timeout(value); });
  read("spraying", [&](const Config& value) {
    to.spraying = static_cast<Spraying>(choose(value.text(), sprayings, value.place));
  });
  read("pfc", [&](const Config& value) { to.pfc = value.boolean(); });
  read("headroom", [&](const Config& value) { to.headroom = value.number(0, 1000); });
  read("ecn", [&](const Config& value) { read_marking(value, to); });
  read("loss", [&](const Config& value) { to.loss = value.number(0, 0.5); });
  cluster.transport = std::make_shared<const Transport>(std::move(to));
}

}  // namespace rankcast
