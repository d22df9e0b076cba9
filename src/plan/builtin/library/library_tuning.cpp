#include "plan/builtin/library/library_tuning.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

// The figures are those of NCCL 2.30.7 (graph/tuning.cc and graph/search.cc), in GB/s and
// microseconds. Its search of the topology is replaced by the channels that it usually finds.

namespace rankcast::collectives {
namespace {

using plan::Protocol;
using ByNodes = std::array<double, 3>;     ///< One, two, more.
using ByProtocol = std::array<double, 3>;  ///< Simple, LL, LL128.

struct Generation {
  double channels;  ///< On one node.
  double channel_bandwidth;
  ByNodes ll_cap;
  // These caps are for each channel.
  double ring_ll128_cap;
  ByNodes tree_ll128_cap;
  ByNodes tree_cap;
  ByNodes nvls_tree_cap;
  double nvls_bandwidth;  ///< Of each of eight channels; zero without NVLS.
  double nvls_most;       ///< Of each of fewer.
  double nvls_efficiency;
  double host_latency;
};

constexpr std::array<Generation, 5> generations{{
    {6, 20, {39, 39, 20.4}, 20, {20, 20, 20}, {26.5, 18.5, 10}, {}, 0, 0, 0, 1},
    {12, 20, {87.7, 22.5, 19}, 20, {20, 20, 20}, {24, 23.6, 17.8}, {}, 0, 0, 0, 2},
    {12,
     30,
     {141, 39, 20.4},
     36.7,
     {36.7, 36.7, 29},
     {38.7, 41.4, 36},
     {0, 57.7, 45.5},
     40,
     60,
     0.85,
     1},
    {16, 45, {282, 39, 20.4}, 40, {55.6, 31.67, 20}, {70, 42.8, 24}, {0, 96, 80}, 80, 90, 0.74, 1},
    // RCCL, with Ampere's caps. On one node, LL's is such that it ends where RCCL's measured times
    // show. Nothing was measured on several, so there it is what an LL ring reaches in the model.
    {28, 11.5, {19, 54, 54}, 20, {20, 20, 20}, {24, 23.6, 17.8}, {}, 0, 0, 0, 2},
}};

constexpr ByProtocol base_latency{8.4, 6.6, 14};
constexpr ByProtocol ring_near{3.4, 0.6, 1.9};
constexpr ByProtocol ring_far{14, 2.7, 4};
constexpr ByProtocol tree_near{4, 0.6, 1.25};
constexpr ByProtocol tree_far{14, 5, 8.5};

/// The tenths of its bandwidth that a tree reaches, for 64 B, 128 B and so on to 512 MiB.
constexpr std::array<std::array<std::uint8_t, 24>, 3> tree_tenths{{
    {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9, 9},
    {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 10},
    {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10, 10},
}};

bool is_hopper_or_later(const Communicator& communicator) {
  return communicator.tuning == LibraryTuning::hopper ||
         communicator.tuning == LibraryTuning::blackwell;
}

struct Forecast {
  double latency = 0;
  double bandwidth = 0;  ///< Of the whole buffer; zero if the algorithm cannot run.
};

/// The search rates a NIC at the highest of a few fixed speeds that its nominal one reaches.
double rated_speed(double nic_gb_s) {
  constexpr double least_efficiency = 0.92;
  const double nominal = nic_gb_s / least_efficiency;
  for (const double speed : {48, 40, 30, 24, 20, 15, 12, 6, 3}) {
    if (speed <= nominal) {
      return speed * (speed == 48 ? std::floor(nominal / speed) : 1);
    }
  }
  return nic_gb_s;
}

/// What NCCL's search of the topology finds for rings.
struct Search {
  explicit Search(const Communicator& communicator) {
    const Generation& generation = generations.at(static_cast<std::size_t>(communicator.tuning));
    channels = generation.channels;
    bandwidth = generation.channels * generation.channel_bandwidth;
    if (communicator.nodes == 1) {
      return;
    }
    // A ring that leaves a node skips one of its hops there.
    const double in_node = std::max(2.0, 1.0 * communicator.ranks / communicator.nodes);
    channels = communicator.nics;
    bandwidth = std::min(channels * rated_speed(communicator.nic_gb_s),
                         bandwidth * in_node / (in_node - 1));
    const bool stays_whole =
        is_hopper_or_later(communicator) && channels > 4 && bandwidth < 50 * channels;
    channels *= bandwidth >= 25 * channels && !stays_whole ? 2 : 1;
  }

  double channels;
  double bandwidth;  ///< Of all channels together.
};

/// The communicator's channels: those of the search, doubled.
std::uint32_t all_channels(const Communicator& communicator) {
  constexpr std::uint32_t most_channels = 64;
  if (communicator.channels > 0) {
    return communicator.channels;
  }
  const Search search(communicator);
  auto channels = static_cast<std::uint32_t>(2 * search.channels);
  if (is_hopper_or_later(communicator) && communicator.nodes > 1 && channels < 16 &&
      search.bandwidth > 45 * search.channels) {
    channels *= 2;
  }
  return std::min(channels, most_channels);
}

class Tuner {
 public:
  Tuner(const Communicator& communicator, Collective collective, Bytes bytes)
      : communicator_(communicator),
        generation_(generations.at(static_cast<std::size_t>(communicator.tuning))),
        collective_(collective),
        bytes_(static_cast<std::uint64_t>(bytes.count())),
        ranks_(communicator.ranks),
        nodes_(communicator.nodes),
        per_node_(ranks_ / nodes_),
        depth_(std::bit_width(communicator.nodes) - 1),
        column_(std::min(communicator.nodes, 3U) - 1),
        channels_(Search(communicator).channels),
        raw_(Search(communicator).bandwidth),
        node_raw_(generation_.channels * generation_.channel_bandwidth) {}

  [[nodiscard]] double microseconds(LibraryPick pick) const {
    const Forecast forecast = forecast_of(pick);
    return forecast.bandwidth > 0
               ? forecast.latency + static_cast<double>(bytes_) / (1000 * forecast.bandwidth)
               : std::numeric_limits<double>::infinity();
  }

 private:
  [[nodiscard]] bool all_reduce() const { return collective_ == Collective::all_reduce; }
  [[nodiscard]] double passes() const { return all_reduce() ? 2 : 1; }

  [[nodiscard]] Forecast forecast_of(LibraryPick pick) const {
    if (pick.algorithm == LibraryAlgorithm::ring) {
      return ring(pick.protocol);
    }
    if (pick.algorithm == LibraryAlgorithm::tree) {
      return all_reduce() ? tree(pick.protocol) : Forecast{};
    }
    if (pick.protocol != Protocol::simple || has_root(collective_)) {
      return {};
    }
    if (pick.algorithm == LibraryAlgorithm::pat) {
      return all_reduce() || per_node_ > 1 ? Forecast{}
                                           : Forecast{8 + depth_ * 4 + 2.8 * ranks_, 0.75 * raw_};
    }
    if (!communicator_.reducing_switch || per_node_ <= 2) {
      return {};
    }
    if (pick.algorithm == LibraryAlgorithm::nvls) {
      return nodes_ == 1 ? nvls() : Forecast{};
    }
    return nodes_ > 1 && all_reduce() ? nvls_tree() : Forecast{};
  }

  [[nodiscard]] Forecast ring(Protocol protocol) const {
    const auto row = static_cast<std::size_t>(protocol);
    const ByProtocol bus{raw_, std::min(raw_ / 2, generation_.ll_cap.at(column_)),
                         std::min(0.92 * raw_, channels_ * generation_.ring_ll128_cap)};
    const double far = (per_node_ == 1 ? tree_far : ring_far).at(row);
    double near = ring_near.at(row);
    if (has_root(collective_)) {
      return {base_latency.at(row) + (nodes_ > 1 ? ranks_ * far : near), bus.at(row)};
    }
    if (nodes_ > 1) {
      near = std::max(near, generation_.host_latency * (protocol == Protocol::simple ? 3 : 1));
    }
    double latency =
        base_latency.at(row) + passes() * ((ranks_ - nodes_) * near + (nodes_ - 1) * far);
    if (protocol == Protocol::simple && all_reduce() && nodes_ > 1 &&
        static_cast<double>(bytes_) >= 64 * channels_ * ranks_) {
      latency *= communicator_.tuning == LibraryTuning::volta ? 1.9 : 1.4;
    }
    return {latency, bus.at(row) * ranks_ / (passes() * (ranks_ - 1))};
  }

  [[nodiscard]] double tree_share(std::size_t row) const {
    const auto step = static_cast<std::size_t>(std::bit_width(bytes_ / 64));
    return step == 0 || step > tree_tenths[0].size() ? 1 : tree_tenths.at(row).at(step - 1) / 10.0;
  }

  [[nodiscard]] Forecast tree(Protocol protocol) const {
    const auto row = static_cast<std::size_t>(protocol);
    const double raw = std::min(nodes_ == 2 ? 2 * raw_ : raw_, node_raw_);
    const double simple = std::min(0.92 * raw, channels_ * generation_.tree_cap.at(column_));
    const ByProtocol bus{simple, std::min(simple / 3.8, generation_.ll_cap.at(column_)),
                         std::min(simple * (nodes_ == 1 ? 7.0 / 9 : 120.0 / 128),
                                  channels_ * generation_.tree_ll128_cap.at(column_))};
    const double hops = (per_node_ - 1) * tree_near.at(row) + depth_ * tree_far.at(row);
    // With a NIC for each of eight GPUs, Hopper's search finds only the plain pattern of tree.
    const bool is_plain =
        is_hopper_or_later(communicator_) && nodes_ > 1 && communicator_.nics >= 8;
    return {base_latency.at(row) + (protocol == Protocol::ll ? 0.2 : 0) + 2 * hops,
            bus.at(row) / 2 * tree_share(row) * (is_plain ? 0.85 : 1)};
  }

  /// The bus bandwidth of the switch inside a node, with a channel for each GPU.
  [[nodiscard]] double switch_bandwidth() const {
    return std::min(8 * generation_.nvls_bandwidth, per_node_ * generation_.nvls_most) *
           generation_.nvls_efficiency * (per_node_ - 1) / per_node_;
  }

  [[nodiscard]] Forecast nvls() const {
    const double shape = all_reduce() ? ranks_ / (ranks_ - 1) : (ranks_ - 1) / ranks_;
    return {25, switch_bandwidth() * shape};
  }

  [[nodiscard]] Forecast nvls_tree() const {
    const double each = std::min(rated_speed(communicator_.nic_gb_s) * (nodes_ == 2 ? 2 : 1),
                                 generation_.nvls_tree_cap.at(column_));
    const double bus = std::min(2 * switch_bandwidth(), communicator_.nics * each);
    const double share = communicator_.tuning == LibraryTuning::blackwell ? tree_share(0) : 1;
    return {25 + 2 * depth_ * 20.9, share * bus * ranks_ / (2 * (ranks_ - 1))};
  }

  const Communicator& communicator_;
  const Generation& generation_;
  Collective collective_;
  std::uint64_t bytes_;
  double ranks_;
  double nodes_;
  double per_node_;
  double depth_;
  std::size_t column_;
  double channels_;
  double raw_;  ///< Of all channels together.
  double node_raw_;
};

}  // namespace

std::optional<LibraryPick> pick_as_nccl(const Communicator& communicator, Collective collective,
                                        Bytes whole_buffer, const LibraryFilter& filter) {
  using enum LibraryAlgorithm;
  const Tuner tuner(communicator, collective, whole_buffer);
  std::optional<LibraryPick> best;
  double least = std::numeric_limits<double>::infinity();
  for (const auto algorithm : {tree, ring, nvls, nvls_tree, pat}) {
    for (const auto protocol : {Protocol::ll, Protocol::ll128, Protocol::simple}) {
      const double time = tuner.microseconds({algorithm, protocol});
      if (time < least && filter.allows(collective, algorithm) &&
          filter.allows(collective, protocol)) {
        least = time;
        best = {algorithm, protocol};
      }
    }
  }
  return best;
}

std::uint32_t channels_for(const Communicator& communicator, LibraryPick pick, Bytes whole_buffer) {
  if (pick.algorithm == LibraryAlgorithm::nvls || pick.algorithm == LibraryAlgorithm::nvls_tree) {
    const bool is_blackwell = communicator.tuning == LibraryTuning::blackwell;
    const std::uint32_t usual = is_blackwell ? (communicator.nodes > 1 ? 32 : 24) : 16;
    return communicator.channels > 0 ? communicator.channels : usual;
  }
  // A channel must have a few bytes for each of its threads.
  constexpr std::array<std::int64_t, 3> least_bytes{512 * 64, 512 * 8, 640 * 8};
  const bool is_rccl = communicator.tuning == LibraryTuning::cdna;  // Its blocks are half as large.
  const bool is_ll_ring =
      pick.algorithm == LibraryAlgorithm::ring && pick.protocol == Protocol::ll && !is_rccl;
  const std::int64_t filled = whole_buffer.count() * (is_rccl ? 2 : 1) /
                              least_bytes.at(static_cast<std::size_t>(pick.protocol)) /
                              (is_ll_ring ? communicator.ranks : 1);
  return static_cast<std::uint32_t>(
      std::clamp<std::int64_t>(filled, 1, all_channels(communicator)));
}

StreamSetup streams_for(const Communicator& communicator, std::uint32_t peers, Bytes pair_bytes) {
  constexpr double channel_gb_s = 14;
  constexpr Bytes most_for_ll = kibibytes(16);
  const bool one_node = communicator.nodes == 1;
  const std::int64_t all = std::bit_ceil(all_channels(communicator));
  std::int64_t most = communicator.is_mesh ? std::max<std::int64_t>(1, all / 8) : all;
  if (!one_node) {
    const double wanted = std::clamp(std::ceil(communicator.nic_gb_s / channel_gb_s), 1.0, 64.0);
    most = std::min<std::int64_t>(most, std::bit_ceil(static_cast<std::uint32_t>(wanted)));
    while (most > 1 && most * divide_rounding_up(communicator.ranks, 8) > all) {
      most /= 2;
    }
  }
  std::int64_t channels = most;
  while (channels > 1 && channels * communicator.ranks > all) {
    channels /= 2;
  }
  const bool has_large_nodes = communicator.ranks > 8 * communicator.nodes;
  Bytes slice = one_node ? kibibytes(512) : kibibytes(has_large_nodes ? 256 : 128);
  const Bytes least_part = one_node ? slice / 8 : slice / 2;
  channels = std::clamp<std::int64_t>(divide_rounding_up(pair_bytes.count(), least_part.count()), 1,
                                      channels);
  while (pair_bytes > (one_node ? slice * 32 : slice) * channels && channels <= most / 2) {
    channels *= 2;
  }
  if (!one_node && pair_bytes < slice * 8) {
    slice = slice / (pair_bytes < slice ? 4 : 2);
  }
  return {.protocol = pair_bytes <= most_for_ll * channels ? Protocol::ll : Protocol::simple,
          .messaging = {.slice_bytes = slice,
                        .sharers =
                            static_cast<std::uint32_t>(divide_rounding_up(peers * channels, all))},
          .channels = static_cast<std::uint32_t>(channels),
          .blocks = static_cast<std::uint32_t>(std::min(all, peers * channels))};
}

}  // namespace rankcast::collectives
