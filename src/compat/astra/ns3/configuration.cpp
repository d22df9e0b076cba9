#include "compat/astra/ns3/configuration.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "cluster/changes.h"
#include "cluster/formats/ns3/ns3.h"
#include "cluster/transport.h"
#include "compat/astra/ns3/config_words.h"

namespace rankcast::astra {
namespace {

/// The values of CC_MODE.
enum ControlMode : std::uint8_t { dcqcn = 1, hpcc = 3, timely = 7, dctcp = 8, hpcc_pint = 10 };

/// Turns ns-3's keys into the settings of Rankcast's congestion controls.
class ControlTranslator {
 public:
  ControlTranslator(const Ns3Words& words, Transport& transport, Warnings& warnings)
      : words_(words), transport_(transport), warnings_(warnings) {}

  /// Returns what the control adds to each header.
  Bytes translate(std::int64_t mode) {
    switch (mode) {
      case dcqcn:
        translate_dcqcn();
        return {};
      case hpcc:
        translate_hpcc("hpcc");
        flag("rate_per_hop", "MULTI_RATE", true);
        flag("skip_empty_queues", "SAMPLE_FEEDBACK", false);
        number("counter_scale", "INT_MULTI", "1", 1, 1e6);
        return Bytes(42);
      case hpcc_pint:
        translate_hpcc("hpcc-pint");
        number("log_base", "PINT_LOG_BASE", "1.05", 1.0001, 16);
        number("share_of_acks", "PINT_PROB", "1", 0, 1);
        return Bytes(2);
      case timely:
        begin("timely", "RATE_AI", "50Mb/s");
        rate("hyper_increase", "RATE_HAI", "100Mb/s");
        return Bytes(8);
      case dctcp:
        begin("dctcp", "DCTCP_RATE_AI", "1000Mb/s");
        gain();
        return {};
      default:
        transport_.control = ControlSetting{"", "none", words_.path()};
        return {};
    }
  }

 private:
  void begin(const std::string& name, std::string_view increase, std::string_view usual) {
    transport_.control = ControlSetting{"", name, words_.path()};
    rate("min_rate", "MIN_RATE", "100Mb/s");
    rate("increase", increase, usual);
  }

  void translate_dcqcn() {
    begin("dcqcn", "RATE_AI", "50Mb/s");
    rate("hyper_increase", "RATE_HAI", "100Mb/s");
    gain();
    microseconds("alpha_interval", "ALPHA_RESUME_INTERVAL", "55");
    microseconds("decrease_interval", "RATE_DECREASE_INTERVAL", "4");
    warn_if_missing("RP_TIMER", "900");
    microseconds("increase_interval", "RP_TIMER", "900");
    number("fast_recovery_steps", "FAST_RECOVERY_TIMES", "5", 0, 1e6);
    flag("clamp_target", "CLAMP_TARGET_RATE", false);
  }

  void translate_hpcc(const std::string& name) {
    begin(name, "RATE_AI", "50Mb/s");
    number("target_load", "U_TARGET", "0.95", 0.01, 2);
    number("additive_steps", "MI_THRESH", "5", 0, 1e6);
    flag("fast_react", "FAST_REACT", true);
  }

  void gain() {
    warn_if_missing("EWMA_GAIN", "0.0625");
    number("gain", "EWMA_GAIN", "0.0625", 0, 1);
  }

  void warn_if_missing(std::string_view key, std::string_view used) {
    if (words_.values(key).empty()) {
      warnings_.add(fmt::format("{}: there is no {}, for which ns-3 would take 0; {} is used",
                                words_.path(), key, used));
    }
  }

  void add(const std::string& name, const Ns3Words::Word& word, std::string text) {
    transport_.control_settings.push_back({name, std::move(text), word.place});
  }
  void number(const std::string& name, std::string_view key, std::string_view usual, double least,
              double most) {
    const Ns3Words::Word word = words_.value(key, usual);
    add(name, word, fmt::format("{}", word.number(least, most)));
  }
  void flag(const std::string& name, std::string_view key, bool usual) {
    add(name, words_.value(key, ""), words_.flag(key, usual) ? "1" : "0");
  }
  void microseconds(const std::string& name, std::string_view key, std::string_view usual) {
    const Ns3Words::Word word = words_.value(key, usual);
    add(name, word, fmt::format("{:.3f}us", word.number(0.001, 1e9)));
  }
  /// A bare number counts bits a second.
  void rate(const std::string& name, std::string_view key, std::string_view usual) {
    const Ns3Words::Word word = words_.value(key, usual);
    add(name, word, word.text + (to_number(word.text) ? "b/s" : ""));
  }

  const Ns3Words& words_;
  Transport& transport_;
  Warnings& warnings_;
};

std::map<Rate, double> read_rate_map(const Ns3Words& words, std::string_view key, double most) {
  const std::vector<Ns3Words::Word>& values = words.values(key);
  std::map<Rate, double> by_rate;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    by_rate[Rate(values[i].integer(1, 1'000'000'000'000'000) / 8)] = values[i + 1].number(0, most);
  }
  return by_rate;
}

/// Only a control that hears marks needs thresholds for every rate.
std::map<Rate, MarkingCurve> read_marking(const Ns3Words& words, const Cluster& cluster,
                                          bool is_needed) {
  const auto least = read_rate_map(words, "KMIN_MAP", 1e9);
  const auto most = read_rate_map(words, "KMAX_MAP", 1e9);
  const auto chance = read_rate_map(words, "PMAX_MAP", 1);
  const auto kilobytes = [](double count) { return Bytes(std::llround(count * 1000)); };
  std::map<Rate, MarkingCurve> curves;
  for (const Link& link : cluster.links) {
    const Rate rate = link.bandwidth;
    if (least.contains(rate) && most.contains(rate) && chance.contains(rate)) {
      const Bytes top = kilobytes(most.at(rate));
      curves[rate] = {std::min(kilobytes(least.at(rate)), top), top, chance.at(rate)};
    } else if (is_needed && cluster.devices[link.from.index()].kind != DeviceKind::gpu) {
      const std::string key = !least.contains(rate)  ? "KMIN_MAP"
                              : !most.contains(rate) ? "KMAX_MAP"
                                                     : "PMAX_MAP";
      refuse(words.value(key, "").place,
             fmt::format("{} has no entry for the links of {} bit/s", key, 8 * rate.count()),
             "add that rate and its value, and raise the count after the key");
    } else {
      curves[rate] = {Bytes::max(), Bytes::max()};
    }
  }
  return curves;
}

void read_link_failure(const Ns3Words& words, Cluster& cluster) {
  const std::vector<Ns3Words::Word>& values = words.values("LINK_DOWN");
  if (values.empty() || values[0].integer(0, 1'000'000'000'000) == 0) {
    return;
  }
  const DeviceId a(values[1].integer(0, std::ssize(cluster.devices) - 1));
  const DeviceId b(values[2].integer(0, std::ssize(cluster.devices) - 1));
  if (std::ranges::none_of(cluster.links,
                           [&](const Link& link) { return link.from == a && link.to == b; })) {
    refuse(values[0].place,
           fmt::format("LINK_DOWN names the nodes {} and {}, which no link joins", a.index(),
                       b.index()),
           "name the two ends of a link of the topology");
  }
  const Time time = milliseconds(2000) + microseconds(values[0].integer(0, 1'000'000'000'000));
  Changes changes;
  for (Link& link : cluster.links) {
    if ((link.from == a && link.to == b) || (link.from == b && link.to == a)) {
      link.history = changes.add({{.time = time, .is_withdrawn = true}});
    }
  }
  cluster.changes = std::make_shared<const Changes>(std::move(changes));
}

Transport read_ns3_transport(const Ns3Words& words, const Cluster& cluster, std::int64_t mode,
                             Warnings& warnings) {
  Transport transport = cluster.transport ? *cluster.transport : Transport();
  transport.place = words.path();
  const Bytes extra_header = ControlTranslator(words, transport, warnings).translate(mode);
  transport.payload = Bytes(words.value("PACKET_PAYLOAD_SIZE", "1000").integer(1, 65'000));
  transport.header = Bytes(36) + extra_header;
  transport.ack_size = std::max(Bytes(48), Bytes(34) + extra_header);
  transport.ack_interval = Bytes(1);
  transport.window = words.flag("HAS_WIN", true);
  transport.buffer = mebibytes(words.value("BUFFER_SIZE", "16").integer(1, 1 << 20));
  transport.headroom = words.value("HEADROOM_FACTOR", "3").number(0, 1000);
  transport.marks = words.flag("ENABLE_QCN", true);
  transport.loss = words.value("ERROR_RATE_PER_LINK", "0").number(0, 0.5);
  const std::int64_t chunk = words.value("L2_CHUNK_SIZE", "0").integer(0, 1 << 30);
  transport.ns3 = {.one_round_trip = words.flag("GLOBAL_T", true),
                   .window_follows_rate = words.flag("VAR_WIN", false),
                   .paces = words.flag("RATE_BOUND", true),
                   .paused_hosts_acknowledge = words.flag("ACK_HIGH_PRIO", false),
                   .rewind_chunk = Bytes(words.flag("L2_BACK_TO_ZERO", false) ? chunk : 0),
                   .receiver_holds = static_cast<std::uint32_t>(
                       words.value("NIC_TOTAL_PAUSE_TIME", "0").integer(0, 0xffff'ffff)),
                   .marking_by_rate = read_marking(
                       words, cluster, transport.marks && (mode == dcqcn || mode == dctcp))};
  return transport;
}

/// ns-3 looks in the working folder alone.
std::string find_topology(const Ns3Words& words) {
  const Ns3Words::Word named = words.value("TOPOLOGY_FILE", "");
  if (named.text.empty()) {
    refuse(words.path(), "there is no TOPOLOGY_FILE, so this is no configuration of ns-3",
           "give one, or leave out --logical-topology-configuration for a network.yml");
  }
  for (const std::string& path : {named.text, path_in(folder_of(words.path()), named.text)}) {
    if (path_exists(path)) {
      return path;
    }
  }
  refuse(named.place, "there is no TOPOLOGY_FILE " + quote(named.text),
         "give its path from the working folder");
}

void take_ranks(const std::string& logical_topology, Cluster& cluster) {
  cluster.dimensions = read_logical_dimensions(logical_topology);
  double ranks = 1;
  for (const std::uint32_t size : cluster.dimensions) {
    ranks *= size;
  }
  if (ranks > static_cast<double>(cluster.gpus.size())) {
    refuse(logical_topology,
           fmt::format("the dimensions multiply to {:.0f}, but {} has {}", ranks, cluster.name,
                       counted(std::ssize(cluster.gpus), "host")),
           "use smaller dimensions, or a larger topology");
  }
  cluster.gpus.resize(static_cast<std::size_t>(ranks));
  cluster.from_astra = true;
}

void warn_of_unused_keys(const Ns3Words& words, Warnings& warnings) {
  if (const Ns3Words::Word interval = words.value("L2_ACK_INTERVAL", "0");
      interval.integer(0, 0xffff'ffff) != 1) {
    warnings.add(fmt::format("{}: every packet is acknowledged, as with L2_ACK_INTERVAL 1{}",
                             interval.place, interval.text == "0" ? "; with 0, ns-3 hangs" : ""));
  }
  if (words.flag("ENABLE_TRACE", true) && !words.values("TRACE_OUTPUT_FILE").empty()) {
    const Ns3Words::Word trace = words.value("TRACE_OUTPUT_FILE", "");
    warnings.add(
        fmt::format("{}: the packet trace {} is not written; --timeline shows queues and "
                    "pauses",
                    trace.place, quote(trace.text)));
  }
}

}  // namespace

Ns3Network read_ns3_network(const std::string& configuration, const std::string& logical_topology,
                            std::uint64_t seed, Warnings& warnings) {
  const Ns3Words words(read_text_file(configuration), configuration, warnings);
  const std::string topology = find_topology(words);
  Cluster cluster = read_ns3_topology(read_text_file(topology), topology, warnings);
  take_ranks(logical_topology, cluster);
  const std::int64_t mode = words.value("CC_MODE", "1").integer(0, 0xffff'ffff);
  cluster.transport =
      std::make_shared<const Transport>(read_ns3_transport(words, cluster, mode, warnings));
  read_link_failure(words, cluster);
  cluster.seed = seed;
  warn_of_unused_keys(words, warnings);
  const auto number = [&](std::string_view key, std::string_view usual) {
    return words.value(key, usual).number(0, 1e19);
  };
  return {.cluster = std::move(cluster),
          .outputs = {words.value("FCT_OUTPUT_FILE", "fct.txt").text,
                      words.value("PFC_OUTPUT_FILE", "pfc.txt").text,
                      words.value("QLEN_MON_FILE", "").text,
                      round_to_time(std::floor(number("QLEN_MON_START", "0")) * 1000)},
          .topology = topology,
          .control_mode = mode,
          .recovers_slowly = mode == dcqcn && number("RP_TIMER", "900") >
                                                  100 * number("RATE_DECREASE_INTERVAL", "4")};
}

void add_ns3_flaws(const Ns3Network& network, Flaws& flaws) {
  const Transport& transport = *network.cluster.transport;
  flaws.add(Flaw::connection_per_message,
            "NCCL keeps its connections, and a receive ends on arrival");
  const bool has_control = transport.control && transport.control->text != "none";
  if (!has_control) {
    flaws.add(Flaw::no_congestion_control, fmt::format("CC_MODE is {}", network.control_mode));
  }
  if (network.recovers_slowly) {
    flaws.add(Flaw::slow_recovery, "RP_TIMER is over 100 times RATE_DECREASE_INTERVAL");
  }
  const Bytes packet = transport.payload + transport.header.value_or(Bytes());
  for (const Link& link : network.cluster.links) {
    const double exact = to_nanoseconds(transfer_time(packet, link.bandwidth));
    if (std::abs(std::round(exact) / exact - 1) > 0.01 && !flaws.has(Flaw::rounded_packet_times)) {
      flaws.add(Flaw::rounded_packet_times, fmt::format("{:.0f} ns for {:.2f} at {}", exact, exact,
                                                        format_rate(link.bandwidth)));
    }
  }
}

}  // namespace rankcast::astra
