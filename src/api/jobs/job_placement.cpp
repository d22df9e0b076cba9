#include "api/jobs/job_placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/choice.h"
#include "base/error.h"
#include "base/random.h"
#include "base/ranges.h"
#include "base/text.h"
#include "cluster/builder.h"

namespace rankcast {
namespace {

using Gpus = std::vector<GpuId>;

/// Hands out a cluster's GPUs as a scheduler would: whole nodes where it can.
class GpuPool {
 public:
  explicit GpuPool(const Cluster& cluster) : owners_(cluster.gpus.size()) {
    std::map<std::uint32_t, std::size_t> places;
    // A cluster that is one node, as every grid is, is dealt out by the GPU.
    const bool is_one_node = std::ranges::count(cluster.gpus, cluster.gpus.front().node,
                                                &Gpu::node) == std::ssize(cluster.gpus);
    for (std::uint32_t gpu = 0; gpu < cluster.gpus.size(); ++gpu) {
      const std::uint32_t node = is_one_node ? gpu : cluster.gpus[gpu].node;
      const auto [place, is_new] = places.try_emplace(node, nodes_.size());
      nodes_.resize(nodes_.size() + (is_new ? 1 : 0));
      nodes_[place->second].emplace_back(gpu);
    }
  }

  void take(const GpuRequest& request, const Gpus& gpus) {
    for (const GpuId gpu : gpus) {
      if (const GpuRequest* owner = std::exchange(owners_[gpu.index()], &request)) {
        refuse(request.place,
               owner == &request
                   ? fmt::format("job {} lists GPU {} twice", quote(request.job), gpu.index())
                   : fmt::format("jobs {} and {} both have GPU {}", quote(owner->job),
                                 quote(request.job), gpu.index()),
               "give each GPU to one rank of one job");
      }
    }
  }

  [[nodiscard]] Gpus choose(const GpuRequest& request, Random& random) const {
    const std::size_t wanted = request.demand.count;
    std::vector<Gpus> offers = offers_for(request, true);
    if (size_of(offers) < wanted) {
      offers = offers_for(request, false);
    }
    if (request.rule == GpuRequest::Rule::random) {
      random.shuffle(offers);
    } else if (request.rule == GpuRequest::Rule::spread) {
      put_evenly_spaced_first(offers, wanted);
    }
    Gpus gpus;
    for (auto offer = offers.begin(); gpus.size() < wanted; ++offer) {
      gpus.insert(gpus.end(), offer->begin(), offer->end());
    }
    gpus.resize(wanted);
    std::ranges::sort(gpus);
    return gpus;
  }

 private:
  static std::size_t size_of(const std::vector<Gpus>& offers) {
    std::size_t size = 0;
    for (const Gpus& offer : offers) {
      size += offer.size();
    }
    return size;
  }

  /// The free GPUs of each node. If `tidy`, only nodes that can take their full share of the job.
  [[nodiscard]] std::vector<Gpus> offers_for(const GpuRequest& request, bool tidy) const {
    std::vector<Gpus> offers;
    std::size_t size = 0;
    std::size_t share = 0;
    for (const Gpus& node : nodes_) {
      if (std::exchange(size, node.size()) != node.size()) {
        share = std::min(request.demand.ranks_on_node(static_cast<std::uint32_t>(size)),
                         request.demand.count);
      }
      Gpus free;
      std::ranges::copy_if(node, std::back_inserter(free),
                           [&](GpuId gpu) { return owners_[gpu.index()] == nullptr; });
      if (free.size() >= (tidy ? share : 1)) {
        free.resize(tidy ? share : free.size());
        offers.push_back(std::move(free));
      }
    }
    return offers;
  }

  static void put_evenly_spaced_first(std::vector<Gpus>& offers, std::size_t wanted) {
    const std::size_t count =
        std::min(offers.size(), (wanted + offers.front().size() - 1) / offers.front().size());
    for (std::size_t i = 0; i < count; ++i) {
      std::swap(offers[i], offers[i * offers.size() / count]);
    }
  }

  std::vector<Gpus> nodes_;
  std::vector<const GpuRequest*> owners_;  ///< By GPU.
};

}  // namespace

GpuRequest read_gpu_request(std::string_view text, const std::string& place) {
  text = trim(text);
  if (text.empty()) {
    return {.place = place};
  }
  if (text.find_first_of("0123456789") == std::string_view::npos) {
    constexpr std::array<std::string_view, 3> rules{"packed", "spread", "random"};
    return {.rule = static_cast<GpuRequest::Rule>(choose(text, rules, place)), .place = place};
  }
  GpuRequest request{.rule = GpuRequest::Rule::listed, .place = place};
  for (const std::string_view item : split(text, ',')) {
    const std::optional<NumberRange> range = parse_range(trim(item));
    if (!range || range->last >= max_gpus || request.gpus.size() > max_gpus) {
      refuse(place, quote(trim(item)) + " is not a range of the cluster's GPUs",
             "write numbers and ranges such as 3, 0-63 or 0-56:8, or packed, spread or random");
    }
    for (std::int64_t gpu = range->first; gpu <= range->last;
         gpu += std::min<std::int64_t>(range->step, max_gpus)) {
      request.gpus.emplace_back(gpu);
    }
  }
  return request;
}

std::vector<Gpus> place_jobs(std::span<const GpuRequest> requests, const Cluster& cluster,
                             std::uint64_t seed) {
  GpuPool pool(cluster);
  for (const GpuRequest& request : requests) {
    pool.take(request, request.gpus);
  }
  Random random(seed);
  std::vector<Gpus> placements;
  for (const GpuRequest& request : requests) {
    if (request.rule == GpuRequest::Rule::listed) {
      placements.push_back(request.gpus);
    } else {
      pool.take(request, placements.emplace_back(pool.choose(request, random)));
    }
  }
  return placements;
}

}  // namespace rankcast
