#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "api/calibrate/measured/measured.h"
#include "base/text.h"

namespace rankcast {
namespace {

using Words = std::span<const std::string>;

constexpr std::int64_t most_listed_ranks = 1 << 21;

/// In lower case. The tag that mpirun puts before a line is not followed by a space.
std::vector<std::string> words_of_log(std::string_view line) {
  std::string text = lower_case(line);
  std::ranges::replace(text, '\t', ' ');
  std::vector<std::string> words;
  for (auto word : split(text, ' ')) {
    if (const auto tag = word.find(">:"); words.empty() && tag != std::string_view::npos) {
      word.remove_prefix(tag + 2);
    }
    if (!word.empty()) {
      words.emplace_back(word);
    }
  }
  return words;
}

/// The word that follows `key`, or "".
std::string word_after(Words words, std::string_view key) {
  const auto found = std::ranges::find(words, key);
  return std::distance(found, words.end()) < 2 ? "" : *std::next(found);
}

/// Longer names come first, since they contain the shorter ones.
std::optional<Collective> collective_within(std::string_view text) {
  using enum Collective;
  const std::string normalized = normalized_name(text.substr(text.rfind('/') + 1));
  for (const auto collective : {reduce_scatter, all_reduce, all_gather, alltoall, sendrecv,
                                broadcast, reduce, gather, scatter}) {
    if (normalized.find(normalized_name(name_of(collective))) != std::string::npos) {
      return collective;
    }
  }
  return std::nullopt;
}

bool names_data_type(const std::string& word) {
  constexpr std::array<std::string_view, 9> stems{"int", "uint", "half", "float", "double",
                                                  "bf",  "f8",   "fp8",  "char"};
  return std::ranges::any_of(stems, [&](std::string_view stem) { return word.starts_with(stem); });
}

/// One run of one of the programs.
struct TestRun {
  std::string program;
  std::string algorithms;
  std::string protocols;
  std::map<std::int64_t, std::string> host_of_rank;
  std::set<std::string> groups;
  std::vector<Measurement> rows;
  bool reduces = false;
  double algbw = 0;  ///< Of the fastest row.
  double busbw = 0;
};

class NcclTestsReader {
 public:
  NcclTestsReader(const std::string& path, const SweepHints& hints, Warnings& warnings)
      : path_(path), hints_(hints), warnings_(warnings) {}

  void read_line(std::string_view line, std::size_t number) {
    const auto words = words_of_log(line);
    const auto type = std::ranges::find_if(words, names_data_type) - words.begin();
    if (type >= 2 && type < std::ssize(words) && to_integer(words[type - 2]) &&
        to_integer(words[type - 1])) {
      return read_row(Words(words).subspan(type - 2), fmt::format("{}:{}", path_, number));
    }
    read_settings(words);
    if (const auto rank = to_integer(word_after(words, "rank"));
        rank >= 0 && rank < most_listed_ranks && !word_after(words, "pid").empty()) {
      end_run_with_rows();
      run_.host_of_rank[*rank] = word_after(words, "on");
      run_.groups.insert(word_after(words, "group"));
    } else if (!word_after(words, "nthread").empty()) {
      end_run_with_rows();
      run_.host_of_rank.clear();
    } else if (const auto program = std::ranges::find_if(
                   words,
                   [](const std::string& word) { return word.find("_perf") != std::string::npos; });
               program != words.end() && !is_closing(words)) {
      end_run_with_rows();
      run_.program = *program;
    }
  }

  std::vector<Sweep> finish() {
    end_run_with_rows();
    return std::move(sweeps_);
  }

 private:
  /// Only a command line or the opening comment names the run that follows.
  [[nodiscard]] bool is_closing(Words words) const {
    return !word_after(words, "concluded:").empty() || !word_after(words, "nccl").empty() ||
           (!run_.rows.empty() && word_after(words, "starting:").empty() &&
            word_after(words, "-b").empty() && word_after(words, "-e").empty());
  }

  void read_settings(Words words) {
    for (const auto& [name, value] :
         {std::pair{"nccl_algo", &run_.algorithms}, {"nccl_proto", &run_.protocols}}) {
      if (word_after(words, name) == "set") {
        *value = word_after(words, "to");
        if (value->ends_with('.')) {
          value->pop_back();
        }
      }
    }
  }

  /// size count type [redop] [root], then groups of four columns that start with the time.
  void read_row(Words row, const std::string& place) {
    Words columns = row.subspan(3);
    if (!columns.empty() &&
        std::isalpha(static_cast<unsigned char>(columns.front().front())) != 0) {
      run_.reduces = run_.reduces || columns.front() != "none";
      columns = columns.subspan(1);
    }
    if (columns.size() % 2 == 1 && to_integer(columns.front())) {
      columns = columns.subspan(1);
    }
    const auto figure = [&](std::size_t index) {
      return index < columns.size() ? to_number(columns[index]) : std::nullopt;
    };
    const double bytes = to_number(row[0]).value_or(0);
    const double time = figure(0).value_or(0);
    const double algbw = figure(1).value_or(-1);
    if (bytes == 0) {
      return;
    }
    // Old versions leave a rank's own block out of algbw, so this only catches shifted columns.
    if (time <= 0 || !figure(2) || algbw > bytes / time / 1e3 * 1.1 + 0.011 ||
        algbw < bytes / time / 1e3 * 0.45 - 0.011) {
      return warnings_.add(place +
                           ": this row is cut short or mixed with other output, and is left out");
    }
    if (figure(3).value_or(0) >= 1) {
      warnings_.add(path_ + ": nccl-tests reported wrong values; its times are used all the same");
    }
    run_.rows.push_back(checked_measurement(bytes, time, place));
    if (algbw > run_.algbw) {
      run_.algbw = algbw;
      run_.busbw = figure(2).value_or(0);
    }
  }

  [[nodiscard]] bool bandwidths_fit(Collective collective, std::uint32_t ranks) const {
    return std::abs(run_.algbw * bus_factor(collective, ranks) - run_.busbw) <
           0.02 + run_.busbw * 0.002;
  }

  [[nodiscard]] Collective collective_of_run(std::uint32_t ranks) const {
    if (!run_.program.empty() &&
        (!collective_within(run_.program) || run_.program.find("alltoallv") != std::string::npos)) {
      refuse(path_, quote(run_.program) + " measures no collective that can be forecast",
             "leave this run out");
    }
    for (const auto named :
         {collective_within(run_.program), hints_.collective, collective_within(path_)}) {
      if (named) {
        return *named;
      }
    }
    // Only these two can be told by their ratio of bus to algorithm bandwidth.
    for (const auto collective : {Collective::all_reduce, Collective::reduce_scatter}) {
      if (run_.reduces && run_.algbw >= 1 && bandwidths_fit(collective, ranks)) {
        return collective;
      }
    }
    refuse(path_, "the output does not say which collective it measured",
           "give --collective, or name the file after it, as in all_gather.txt");
  }

  /// People shorten the list of ranks before they publish it. If its end is cut off, an
  /// all-reduce's ratio of bus to algorithm bandwidth, 2 (n - 1) / n, may still allow only one
  /// number.
  [[nodiscard]] std::uint32_t ranks_of_run() const {
    if (run_.host_of_rank.empty()) {
      return 0;
    }
    const auto listed = static_cast<std::uint32_t>(run_.host_of_rank.rbegin()->first + 1);
    const Collective collective =
        collective_within(run_.program)
            .value_or(hints_.collective.value_or(
                collective_within(path_).value_or(Collective::broadcast)));
    if (run_.algbw < 1 || bus_factor(collective, 2) == bus_factor(collective, 4) ||
        run_.busbw <= run_.algbw * bus_factor(collective, listed) ||
        bandwidths_fit(collective, listed)) {
      return listed;
    }
    // Both bandwidths are rounded to 0.01 GB/s.
    const double limit = collective == Collective::all_reduce ? 2 : 1;
    const auto ranks_at = [&](double rounding) {
      return limit / (limit - (run_.busbw + rounding) / (run_.algbw - rounding));
    };
    const double least = std::ceil(ranks_at(-0.005));
    if (least <= listed || least > most_listed_ranks || least != std::floor(ranks_at(0.005))) {
      refuse(path_,
             fmt::format("the output lists {}, but its bus bandwidth is that of more",
                         counted(listed, "rank")),
             "give the whole output, or --ranks and --nodes");
    }
    return static_cast<std::uint32_t>(least);
  }

  /// Zero if not known. A shortened list tells if it shows where the second host begins.
  [[nodiscard]] std::uint32_t hosts_of_run(std::uint32_t ranks) const {
    const auto& listed = run_.host_of_rank;
    std::set<std::string> hosts;
    for (const auto& [rank, host] : listed) {
      hosts.insert(host);
    }
    if (listed.size() == ranks) {
      return static_cast<std::uint32_t>(hosts.size());
    }
    for (const auto& [rank, host] : listed) {
      if (host != listed.begin()->second) {
        const auto before = listed.find(rank - 1);
        const bool is_second = before != listed.end() && listed.begin()->first == 0;
        return is_second && ranks % rank == 0 ? static_cast<std::uint32_t>(ranks / rank) : 0;
      }
    }
    return listed.contains(0) && listed.contains(ranks - 1) ? 1 : 0;
  }

  void end_run_with_rows() {
    if (run_.rows.empty()) {
      return;
    }
    if (run_.groups.size() > 1) {
      refuse(path_, "the ranks were split into groups that ran at once",
             "measure without NCCL_TESTS_SPLIT");
    }
    const std::uint32_t ranks = hints_.ranks ? *hints_.ranks : ranks_of_run();
    if (ranks < 2) {
      refuse(path_, ranks == 1 ? "the run had a single rank" : "the output does not list its ranks",
             "give the whole output of a run on several GPUs, or --ranks and --nodes");
    }
    const Collective collective = collective_of_run(ranks);
    if (run_.algbw >= 1 && !bandwidths_fit(collective, ranks)) {
      warnings_.add(fmt::format(
          "{}: the bus bandwidth is not that of {} on {}; check --collective and --ranks", path_,
          name_of(collective), counted(ranks, "rank")));
    }
    sweeps_.push_back({path_, collective, ranks, hints_.hosts.value_or(hosts_of_run(ranks)),
                       run_.algorithms, run_.protocols, std::move(run_.rows)});
    run_ = {};
  }

  const std::string& path_;
  const SweepHints& hints_;
  Warnings& warnings_;
  TestRun run_;
  std::vector<Sweep> sweeps_;
};

}  // namespace

std::vector<Sweep> parse_nccl_tests(std::string_view text, const std::string& path,
                                    const SweepHints& hints, Warnings& warnings) {
  NcclTestsReader reader(path, hints, warnings);
  std::size_t number = 0;
  for (const auto line : split(text, '\n')) {
    reader.read_line(line, ++number);
  }
  return reader.finish();
}

}  // namespace rankcast
