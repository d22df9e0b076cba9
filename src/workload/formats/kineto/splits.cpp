#include "workload/formats/kineto/splits.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace rankcast::kineto {
namespace {

/// The rows of its input that each member sends to each, as far as either end shows them.
class SplitMatrix {
 public:
  explicit SplitMatrix(const std::vector<const CommFacts*>& members) : members_(members) {}

  /// Of one sender or receiver: the rows that are shown, and the number of entries that are not.
  struct Total {
    double rows = 0;
    double hidden = 0;
  };

  [[nodiscard]] std::int64_t rows(std::size_t from, std::size_t to) const {
    const std::vector<std::int64_t>& sent = members_[from]->splits;
    const std::vector<std::int64_t>& received = members_[to]->output_splits;
    if (sent.empty()) {
      return 1;  // An even split.
    }
    return sent[to] == hidden_entry && received.size() == members_.size() ? received[from]
                                                                          : sent[to];
  }

  [[nodiscard]] Total total_of(std::size_t member, bool as_sender) const {
    Total total;
    for (std::size_t other = 0; other < members_.size(); ++other) {
      const std::int64_t count = as_sender ? rows(member, other) : rows(other, member);
      total.rows += count == hidden_entry ? 0 : static_cast<double>(count);
      total.hidden += count == hidden_entry ? 1 : 0;
    }
    return total;
  }

  /// From a member whose splits are all shown. Zero if there is none.
  [[nodiscard]] double bytes_per_row() const {
    for (const bool as_sender : {true, false}) {
      for (std::size_t member = 0; member < members_.size(); ++member) {
        const Total total = total_of(member, as_sender);
        const auto& bytes = as_sender ? members_[member]->input : members_[member]->output;
        if (!members_[member]->splits.empty() && total.hidden == 0 && total.rows > 0 && bytes) {
          return static_cast<double>(bytes->count()) / total.rows;
        }
      }
    }
    return 0;
  }

 private:
  const std::vector<const CommFacts*>& members_;
};

/// Gives each hidden pair a share of what its sender has left, in proportion to what its receiver
/// still lacks. Returns whether other sizes would fit as well.
bool fill_hidden_pairs(const std::vector<const CommFacts*>& members, std::vector<double>& bytes) {
  const std::size_t count = members.size();
  const bool knows_outputs = std::ranges::all_of(
      members, [](const CommFacts* facts) { return facts->output.has_value(); });
  std::vector<double> unsent(count);
  std::vector<double> lacking(count, 1);
  for (std::size_t member = 0; member < count; ++member) {
    unsent[member] = static_cast<double>(members[member]->input->count());
    lacking[member] = knows_outputs ? static_cast<double>(members[member]->output->count()) : 1;
    for (std::size_t other = 0; other < count; ++other) {
      unsent[member] -= std::max(bytes[member * count + other], 0.0);
      lacking[member] -= knows_outputs ? std::max(bytes[other * count + member], 0.0) : 0;
    }
    lacking[member] = lacking[member] < 1 ? 0 : lacking[member];
  }
  int undecided_senders = 0;
  for (std::size_t from = 0; from < count; ++from) {
    double* const row = bytes.data() + from * count;
    double wanted = 0;
    double hidden = 0;
    int receivers = 0;
    for (std::size_t to = 0; to < count; ++to) {
      wanted += row[to] < 0 ? lacking[to] : 0;
      hidden += row[to] < 0 ? 1 : 0;
      receivers += row[to] < 0 && lacking[to] > 0 ? 1 : 0;
    }
    undecided_senders += unsent[from] >= 1 && receivers > 1 ? 1 : 0;
    for (std::size_t to = 0; to < count; ++to) {
      if (row[to] < 0) {
        row[to] = std::max(unsent[from], 0.0) * (wanted > 0 ? lacking[to] / wanted : 1 / hidden);
      }
    }
  }
  return undecided_senders > (knows_outputs ? 1 : 0);
}

}  // namespace

Exchange exchange_of(const std::vector<const CommFacts*>& members) {
  const std::size_t count = members.size();
  const auto is_usable = [&](const CommFacts* facts) {
    return facts->input && (facts->splits.empty() || facts->splits.size() == count);
  };
  if (!std::ranges::all_of(members, is_usable) ||
      std::ranges::all_of(members, [](const CommFacts* facts) { return facts->splits.empty(); })) {
    return {};
  }
  const SplitMatrix matrix(members);
  const double row_bytes = matrix.bytes_per_row();
  Exchange exchange;
  std::vector<double> bytes;
  for (std::size_t from = 0; from < count; ++from) {
    const SplitMatrix::Total total = matrix.total_of(from, true);
    const auto input = static_cast<double>(members[from]->input->count());
    // Without a row's size, the hidden entries are taken to be like the shown ones.
    const double shown_share = 1 - total.hidden / static_cast<double>(count);
    const double unit = total.hidden > 0 && row_bytes > 0
                            ? row_bytes
                            : input * shown_share / std::max(total.rows, 1.0);
    exchange.is_estimated = exchange.is_estimated || (total.hidden > 0 && row_bytes == 0);
    for (std::size_t to = 0; to < count; ++to) {
      const std::int64_t rows = matrix.rows(from, to);
      bytes.push_back(rows == hidden_entry ? -1
                                           : std::min(unit * static_cast<double>(rows), input));
    }
  }
  exchange.is_estimated = fill_hidden_pairs(members, bytes) || exchange.is_estimated;
  PairSizes sizes;
  for (const double pair : bytes) {
    sizes.bytes.emplace_back(std::llround(pair));
  }
  if (std::ranges::adjacent_find(sizes.bytes, std::not_equal_to()) != sizes.bytes.end()) {
    exchange.sizes = std::make_shared<const PairSizes>(std::move(sizes));
  }
  return exchange;
}

}  // namespace rankcast::kineto
