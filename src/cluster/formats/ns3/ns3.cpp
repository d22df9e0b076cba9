#include "cluster/formats/ns3/ns3.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "base/io/config.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "cluster/builder.h"
#include "cluster/transport.h"

namespace rankcast {
namespace {

/// Words between white space. A '#' starts a comment.
class Words {
 public:
  Words(std::string_view content, std::string path) : rest_(content), path_(std::move(path)) {}

  /// Empty at the end of the file.
  std::string_view next() {
    skip_space();
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\r\n#"));
    rest_.remove_prefix(word.size());
    return word;
  }

  std::string_view expect(std::string_view what) {
    const std::string_view word = next();
    if (word.empty()) {
      refuse(place(), fmt::format("the file ends where {} should be", what),
             "make the counts on the first line match the switches and links below");
    }
    return word;
  }

  std::uint32_t integer(std::string_view what, std::int64_t least, std::int64_t most) {
    const std::string_view word = expect(what);
    const auto value = to_integer(word);
    if (!value || *value < least || *value > most) {
      refuse(
          place(), fmt::format("{} is {}", what, quote(word)),
          fmt::format("write a whole number from {} to {}, and check the counts on the first line",
                      least, most));
    }
    return static_cast<std::uint32_t>(*value);
  }

  [[nodiscard]] std::size_t count_on_next_line() const {
    Words ahead = *this;
    ahead.skip_space();
    ahead.rest_ = ahead.rest_.substr(0, ahead.rest_.find('\n'));
    std::size_t count = 0;
    while (!ahead.next().empty()) {
      ++count;
    }
    return count;
  }

  [[nodiscard]] std::string place() const { return fmt::format("{}:{}", path_, line_); }

 private:
  void skip_space() {
    for (bool comment = false; !rest_.empty(); rest_.remove_prefix(1)) {
      const char letter = rest_.front();
      comment = letter == '#' || (comment && letter != '\n');
      if (!comment && letter != ' ' && letter != '\t' && letter != '\r' && letter != '\n') {
        return;
      }
      line_ += letter == '\n' ? 1 : 0;
    }
  }

  std::string_view rest_;
  std::string path_;
  std::size_t line_ = 1;
};

struct TopologyHeader {
  std::uint32_t devices = 0;
  std::uint32_t gpus_per_server = 1;
  std::uint32_t nvswitches = 0;
  std::uint32_t switches = 0;
  std::uint32_t links = 0;
  std::string gpu_type;  ///< Only SimAI's files have one.
};

TopologyHeader read_topology_header(Words& words) {
  const std::size_t fields = words.count_on_next_line();
  TopologyHeader header;
  header.devices = words.integer("the number of nodes", 1, max_gpus);
  if (fields != 3 && fields != 6) {
    refuse(words.place(), "the first line has " + counted(static_cast<int>(fields), "field"),
           "write \"nodes switches links\", or for SimAI \"nodes gpus-per-server nvswitches "
           "switches links gpu-type\"");
  }
  if (fields == 6) {
    header.gpus_per_server = words.integer("the number of GPUs per server", 1, max_gpus);
    header.nvswitches = words.integer("the number of NVSwitches", 0, header.devices - 1);
  }
  header.switches =
      words.integer("the number of switches", 0, header.devices - 1 - header.nvswitches);
  header.links = words.integer("the number of links", 0, max_links / 2);
  if (fields == 6) {
    header.gpu_type = lower_case(words.next());
  }
  return header;
}

enum class Role : std::uint8_t { gpu, nvswitch, network_switch };

/// A device's index is its ns-3 node id.
std::vector<Role> read_topology_devices(Words& words, const TopologyHeader& header, bool reduces,
                                        Cluster& cluster) {
  std::vector<Role> roles(header.devices, Role::gpu);
  for (std::uint32_t i = 0; i < header.nvswitches + header.switches; ++i) {
    const std::uint32_t id = words.integer("a switch id", 0, header.devices - 1);
    if (roles[id] != Role::gpu) {
      refuse(words.place(), fmt::format("switch {} is listed twice", id), "list each switch once");
    }
    roles[id] = i < header.nvswitches ? Role::nvswitch : Role::network_switch;
  }
  for (std::uint32_t id = 0; id < header.devices; ++id) {
    const auto rank = static_cast<std::uint32_t>(cluster.gpus.size());
    if (roles[id] == Role::gpu) {
      add_gpu(cluster, fmt::format("gpu{}", id), rank / header.gpus_per_server);
    } else if (roles[id] == Role::nvswitch) {
      add_switch(cluster, fmt::format("nvswitch{}", id), reduces);
    } else {
      add_switch(cluster, fmt::format("switch{}", id));
    }
  }
  return roles;
}

/// NVLink spreads each transfer over all of a node's NVSwitches, whatever the network's routing. So
/// the first of those that serve the same GPUs takes all their links, which then add up.
void join_nvswitches(const std::vector<Role>& roles, Cluster& cluster) {
  std::map<DeviceId, std::set<DeviceId>> neighbours;
  for (const Link& link : cluster.links) {
    if (roles[link.from.index()] == Role::nvswitch) {
      neighbours[link.from].insert(link.to);
    }
  }
  std::map<std::set<DeviceId>, DeviceId> first_serving;
  std::map<DeviceId, DeviceId> joined;
  for (const auto& [nvswitch, gpus] : neighbours) {
    joined[nvswitch] = first_serving.emplace(gpus, nvswitch).first->second;
  }
  for (Link& link : cluster.links) {
    for (DeviceId* end : {&link.from, &link.to}) {
      const auto found = joined.find(*end);
      *end = found != joined.end() ? found->second : *end;
    }
  }
}

void read_topology_link(Words& words, Cluster& cluster, Transport& transport) {
  const std::int64_t last = std::ssize(cluster.devices) - 1;
  const DeviceId a(words.integer("a link's first node", 0, last));
  const DeviceId b(words.integer("a link's second node", 0, last));
  const std::string place = words.place();
  if (a == b) {
    refuse(place, fmt::format("a link joins node {} to itself", a.index()), "remove it");
  }
  const Cable cable{parse_rate(words.expect("a link's rate"), place),
                    parse_time(words.expect("a link's delay"), place)};
  check_cable(cable, place);
  const std::string_view losses = words.expect("a link's error rate");
  const auto error_rate = to_number(losses);
  if (!error_rate || *error_rate < 0 || *error_rate >= 1) {
    refuse(place, "a link's error rate is " + quote(losses),
           "write each link as \"node node rate delay error-rate\", as in 0 8 400Gbps 0.5us 0");
  }
  if (*error_rate > 0) {
    transport.lossy_cables[{std::min(a, b), std::max(a, b)}] = *error_rate;
  }
  connect(cluster, a, b, cable);
}

}  // namespace

bool is_ns3_topology(std::string_view content) {
  return to_integer(Words(content, "").next()).has_value();
}

Cluster read_ns3_topology(std::string_view content, const std::string& path, Warnings& warnings,
                          std::optional<bool> nvswitches_reduce) {
  Words words(content, path);
  const TopologyHeader header = read_topology_header(words);
  Cluster cluster{.name = path, .description = "ns-3 topology", .routing = Routing::ecmp};
  // NVSwitches reduce from the Hopper generation on.
  const bool is_recent = header.gpu_type.starts_with('h') || header.gpu_type.starts_with('b') ||
                         header.gpu_type.starts_with("gb");
  const std::vector<Role> roles =
      read_topology_devices(words, header, nvswitches_reduce.value_or(is_recent), cluster);
  Transport transport{.place = path};
  for (std::uint32_t link = 0; link < header.links; ++link) {
    read_topology_link(words, cluster, transport);
  }
  if (!transport.lossy_cables.empty()) {
    cluster.transport = std::make_shared<const Transport>(std::move(transport));
  }
  join_nvswitches(roles, cluster);
  // ns-3 stops reading here, and published files keep notes below the links.
  if (to_integer(words.next())) {
    warnings.add(fmt::format("{}: the first line counts {}, so those from here on are ignored",
                             words.place(), counted(header.links, "link")));
  }
  cluster.dimensions = dimensions_of_nodes(cluster);
  return cluster;
}

std::optional<std::string> ns3_topology_named_in(std::string_view content) {
  for (const std::string_view line : split(content, '\n')) {
    Words words(line, "");
    if (lower_case(words.next()) == "topology_file") {
      return std::string(words.next());
    }
  }
  return std::nullopt;
}

std::vector<std::uint32_t> read_logical_dimensions(const std::string& path) {
  const Config document = read_json(path);
  document.allow_keys({"logical-dims"});
  const Config& list = document.at("logical-dims");
  std::vector<std::uint32_t> dimensions;
  for (const Config& size : list.items()) {
    dimensions.push_back(static_cast<std::uint32_t>(size.integer(1, max_gpus)));
  }
  if (dimensions.empty()) {
    refuse(list.place, "\"logical-dims\" is empty", R"(list the sizes, as in ["8", "2"])");
  }
  return dimensions;
}

}  // namespace rankcast
