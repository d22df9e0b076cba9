#include "plan/synthesis/matching.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <queue>
#include <utility>

#include "base/random.h"
#include "plan/synthesis/traffic.h"

namespace rankcast::synthesis {
namespace {

constexpr std::uint32_t no_chunk = 0xffff'ffff;

/// A set of chunks for each rank.
class ChunkSets {
 public:
  ChunkSets(std::size_t ranks, std::size_t chunks)
      : words_((chunks + 63) / 64), bits_(ranks * words_) {}

  [[nodiscard]] std::size_t words() const { return words_; }
  [[nodiscard]] const std::uint64_t* of(std::uint32_t rank) const { return &bits_[rank * words_]; }
  [[nodiscard]] bool has(std::uint32_t rank, std::uint32_t chunk) const {
    return (of(rank)[chunk / 64] >> (chunk % 64) & 1) != 0;
  }
  void add(std::uint32_t rank, std::uint32_t chunk) {
    bits_[rank * words_ + chunk / 64] |= std::uint64_t{1} << (chunk % 64);
  }

 private:
  std::size_t words_;
  std::vector<std::uint64_t> bits_;
};

/// A hop as its receiver sees it.
struct Inlet {
  std::uint32_t hop = 0;
  std::uint32_t from = 0;
  Time duration;
  Time on_links;
  Time interval;
  /// Whether a path of other hops brings a chunk sooner.
  bool has_detour = false;
  /// How many of the receiver's inlets are much faster, and their chunks per picosecond together.
  std::uint32_t faster = 0;
  double faster_rate = 0;
};

/// The time for one chunk from `source` to each rank, where it is at most `limit`.
std::vector<Time> quickest_times(const HopGraph& graph, std::uint32_t source, Bytes bytes,
                                 Time limit) {
  using Entry = std::pair<Time, std::uint32_t>;
  std::vector<Time> times(graph.ranks(), limit);
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  for (queue.emplace(times[source] = Time(), source); !queue.empty(); queue.pop()) {
    const auto [time, rank] = queue.top();
    for (const std::uint32_t hop : graph.leaving(rank)) {
      const Time arrival = time + duration_of(graph[hop], bytes);
      if (time == times[rank] && arrival < times[graph[hop].to]) {
        queue.emplace(times[graph[hop].to] = arrival, graph[hop].to);
      }
    }
  }
  return times;
}

void count_faster_inlets(const HopGraph& graph, Bytes bytes, std::vector<Inlet>& inlets) {
  std::map<LinkId, double> rate_by_port;
  std::uint32_t faster = 0;
  for (Inlet& inlet : inlets) {
    for (; inlets[faster].duration * 3 < inlet.duration * 2; ++faster) {
      const Hop& hop = graph[inlets[faster].hop];
      const LinkId port = hop.shared.empty() ? hop.links.front() : hop.shared.back();
      const auto most = 1 / static_cast<double>(transfer_time(bytes, graph.capacity(port)).count());
      rate_by_port[port] = std::min(
          most, rate_by_port[port] + 1 / static_cast<double>(inlets[faster].interval.count()));
    }
    inlet.faster = faster;
    for (const auto& [port, rate] : rate_by_port) {
      inlet.faster_rate += rate;
    }
  }
}

/// By receiver: the quickest first, then the nearest rank before it.
std::vector<std::vector<Inlet>> list_inlets(const HopGraph& graph, Bytes bytes, bool lockstep) {
  std::vector<std::vector<Inlet>> inlets(graph.ranks());
  for (std::uint32_t from = 0; from < graph.ranks(); ++from) {
    Time longest;
    for (const std::uint32_t hop : graph.leaving(from)) {
      longest = std::max(longest, duration_of(graph[hop], bytes));
    }
    const std::vector<Time> quickest = quickest_times(graph, from, bytes, longest);
    for (const std::uint32_t hop : graph.leaving(from)) {
      const Time duration = duration_of(graph[hop], bytes);
      inlets[graph[hop].to].push_back({hop, from, duration,
                                       lockstep ? duration : duration - graph[hop].latency,
                                       lockstep ? duration : interval_of(graph[hop], bytes),
                                       quickest[graph[hop].to] < duration});
    }
  }
  for (std::uint32_t to = 0; to < graph.ranks(); ++to) {
    std::ranges::stable_sort(inlets[to], {}, [&](const Inlet& inlet) {
      return std::pair(inlet.duration, (to + graph.ranks() - inlet.from) % graph.ranks());
    });
    count_faster_inlets(graph, bytes, inlets[to]);
  }
  return inlets;
}

class Matcher {
 public:
  Matcher(const Problem& problem, const HopGraph& graph, std::uint32_t shard, Bytes bytes,
          const MatchingStyle& style)
      : problem_(problem),
        graph_(graph),
        style_(style),
        chunks_(shard * problem.shards()),
        inlets_(list_inlets(graph, bytes, style.lockstep)),
        held_(graph.ranks(), chunks_),
        claimed_(graph.ranks(), chunks_),
        copies_(chunks_),
        missing_(graph.ranks(), chunks_),
        nearby_(held_.words()),
        traffic_(graph),
        receivers_(graph.ranks()),
        random_(style.seed) {
    for (std::uint32_t chunk = 0; chunk < chunks_; ++chunk) {
      const std::uint32_t owner = has_root(problem.collective) ? problem.root : chunk / shard;
      claim(owner, chunk);
      arrive(owner, chunk);
    }
  }

  std::vector<Transfer> run() {
    const std::size_t total = std::size_t{chunks_} * (graph_.ranks() - 1);
    transfers_.reserve(total);
    std::size_t next_report = 1U << 17;
    do {
      serve_receivers();
      if (transfers_.size() > next_report) {
        next_report += 1U << 17;
        problem_.report(static_cast<double>(transfers_.size()) / static_cast<double>(total),
                        "matching links to chunks");
      }
    } while (traffic_.advance(
        [&](std::uint32_t hop, std::uint32_t chunk) { arrive(graph_[hop].to, chunk); },
        [&](std::uint32_t hop) { receivers_.add(graph_[hop].to); }));
    return std::move(transfers_);
  }

  [[nodiscard]] Time now() const { return traffic_.now(); }

 private:
  struct Pick {
    const Inlet* inlet;
    std::uint32_t chunk;
    bool tried = false;
  };

  void claim(std::uint32_t rank, std::uint32_t chunk) {
    claimed_.add(rank, chunk);
    ++copies_[chunk];
    --missing_[rank];
  }

  void arrive(std::uint32_t rank, std::uint32_t chunk) {
    held_.add(rank, chunk);
    for (const std::uint32_t hop : graph_.leaving(rank)) {
      receivers_.add(graph_[hop].to);
    }
  }

  void serve_receivers() {
    std::ranges::sort(receivers_.items());
    if (style_.shuffles_receivers) {
      random_.shuffle(receivers_.items());
    }
    for (const std::uint32_t receiver : receivers_.items()) {
      if (missing_[receiver] > 0) {
        serve(receiver);
      }
    }
    receivers_.clear();
  }

  /// Slow hops first try chunks that no faster neighbour will have. Any other chunk they take only
  /// while the faster hops have enough to do until it arrives.
  void serve(std::uint32_t receiver) {
    picks_.clear();
    const std::vector<Inlet>& inlets = inlets_[receiver];
    const auto outlasts_the_rest = [&](const Inlet& inlet) {
      return static_cast<double>(inlet.duration.count()) * inlet.faster_rate >
             missing_[receiver] + 1e-6;
    };
    std::ranges::fill(nearby_, 0);
    std::uint32_t gathered = 0;
    for (const Inlet& inlet : inlets) {
      if (!traffic_.has_room(inlet.hop) || (inlet.has_detour && outlasts_the_rest(inlet))) {
        continue;
      }
      for (; gathered < inlet.faster; ++gathered) {
        std::transform(nearby_.begin(), nearby_.end(), claimed_.of(inlets[gathered].from),
                       nearby_.begin(), std::bit_or());
      }
      start(inlet,
            inlet.faster > 0 ? take_rarest(inlet, receiver) : take_or_trade(inlet, receiver));
    }
    std::ranges::fill(nearby_, 0);
    for (const Inlet& inlet : inlets) {
      if (inlet.faster > 0 && traffic_.has_room(inlet.hop) && !outlasts_the_rest(inlet)) {
        start(inlet, take_or_trade(inlet, receiver));
      }
    }
    for (const Pick& pick : picks_) {
      traffic_.deliver(pick.inlet->hop, pick.inlet->duration, pick.chunk);
      transfers_.push_back({pick.inlet->hop, pick.chunk});
    }
  }

  void start(const Inlet& inlet, std::uint32_t chunk) {
    if (chunk != no_chunk) {
      traffic_.occupy(inlet.hop, inlet.on_links, inlet.interval);
      picks_.push_back({&inlet, chunk});
    }
    for (Pick& pick : picks_) {
      pick.tried = false;
    }
  }

  /// An augmenting path: the inlet may take over a chunk from one that can find another.
  std::uint32_t take_or_trade(const Inlet& inlet, std::uint32_t receiver) {
    if (const std::uint32_t chunk = take_rarest(inlet, receiver); chunk != no_chunk) {
      return chunk;
    }
    for (Pick& pick : picks_) {
      if (!pick.tried && held_.has(inlet.from, pick.chunk)) {
        pick.tried = true;
        if (const std::uint32_t other = take_or_trade(*pick.inlet, receiver); other != no_chunk) {
          return std::exchange(pick.chunk, other);
        }
      }
    }
    return no_chunk;
  }

  /// Claims the rarest of a sample of the chunks that the sender holds and the receiver lacks.
  std::uint32_t take_rarest(const Inlet& inlet, std::uint32_t receiver) {
    constexpr int sample = 24;
    const std::uint64_t* held = held_.of(inlet.from);
    const std::uint64_t* claimed = claimed_.of(receiver);
    const std::uint64_t draw = random_.bits();
    const int turn = static_cast<int>(draw & 63);
    const std::size_t words = held_.words();
    std::size_t word = (draw >> 32) * words >> 32;
    std::uint32_t best = no_chunk;
    int seen = 0;
    for (std::size_t left = words; left > 0 && seen < sample; --left) {
      for (auto bits = std::rotr(held[word] & ~claimed[word] & ~nearby_[word], turn); bits != 0;
           bits &= bits - 1, ++seen) {
        const auto chunk =
            static_cast<std::uint32_t>(word * 64 + (std::countr_zero(bits) + turn) % 64);
        best = best == no_chunk || copies_[chunk] < copies_[best] ? chunk : best;
      }
      word = word + 1 == words ? 0 : word + 1;
    }
    if (best != no_chunk) {
      claim(receiver, best);
    }
    return best;
  }

  const Problem& problem_;
  const HopGraph& graph_;
  MatchingStyle style_;
  std::uint32_t chunks_;
  std::vector<std::vector<Inlet>> inlets_;
  ChunkSets held_;
  ChunkSets claimed_;                   ///< Held, or on the way.
  std::vector<std::uint32_t> copies_;   ///< By chunk.
  std::vector<std::uint32_t> missing_;  ///< By rank: chunks not yet claimed.
  std::vector<std::uint64_t> nearby_;   ///< Chunks that the present inlet leaves to faster ones.
  Traffic traffic_;
  Worklist receivers_;
  Random random_;
  std::vector<Pick> picks_;
  std::vector<Transfer> transfers_;
};

/// When the transfers end if each starts as soon as its chunk and its links allow.
Time replay(const HopGraph& graph, std::span<const Transfer> transfers, std::size_t chunks,
            Bytes bytes) {
  std::vector<Time> arrivals(chunks * graph.ranks());
  std::vector<Time> hop_free(graph.size());
  std::vector<Time> link_free(graph.cluster().links.size());
  Time finish;
  for (const Transfer& transfer : transfers) {
    const Hop& hop = graph[transfer.hop];
    Time start = std::max(hop_free[transfer.hop], arrivals[hop.from * chunks + transfer.chunk]);
    for (const LinkId link : hop.shared) {
      start = std::max(start, link_free[link.index()]);
    }
    for (const LinkId link : hop.shared) {
      link_free[link.index()] = start + transfer_time(bytes, graph.capacity(link));
    }
    hop_free[transfer.hop] = start + interval_of(hop, bytes);
    finish = std::max(finish,
                      arrivals[hop.to * chunks + transfer.chunk] = start + duration_of(hop, bytes));
  }
  return finish;
}

}  // namespace

Timetable match_in_time(const Problem& problem, std::shared_ptr<const HopGraph> graph,
                        std::uint32_t chunks_per_shard, const MatchingStyle& style) {
  const std::uint32_t chunks = chunks_per_shard * problem.shards();
  const Bytes bytes = Tiling(problem.size, chunks).bytes;
  Matcher matcher(problem, *graph, chunks_per_shard, bytes, style);
  std::vector<Transfer> transfers = matcher.run();
  const Time finish = style.has_rivals ? replay(*graph, transfers, chunks, bytes) : matcher.now();
  return {std::move(graph), std::move(transfers), finish};
}

}  // namespace rankcast::synthesis
