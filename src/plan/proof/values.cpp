#include "plan/proof/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/huge_pages.h"
#include "base/ranges.h"

namespace rankcast::plan {
namespace {

std::string list_gpus(std::vector<std::uint32_t> members) {
  constexpr std::size_t most_runs = 12;
  std::ranges::sort(members);
  return named_ranges("gpu", members, most_runs);
}

}  // namespace

Values::Values(std::uint32_t members, std::int64_t input_cells, std::int64_t cells_per_chunk)
    : members_(members),
      input_cells_(input_cells),
      cells_per_chunk_(cells_per_chunk),
      first_made_(input(members, 0)),
      entries_(first_made_) {
  for (Token token = 0; token < first_made_; ++token) {
    entries_[token].value = token;
  }
}

void Values::reserve(std::size_t more) { reserve_large(entries_, entries_.size() + more); }

Values::Token Values::use(Token token) {
  Entry& entry = entries_[token];
  entry.first_use = entry.first_use == 0 ? entries_.size() : entry.first_use;
  return entry.value;
}

Values::Token Values::copy(Token token) {
  entries_.push_back({use(token)});
  return entries_.size() - 1;
}

Values::Token Values::sum(Token a, Token b) {
  const auto token = static_cast<Token>(entries_.size());
  entries_.push_back({token, use(a), use(b)});
  return token;
}

Values::Terms Values::terms_of(Token value) {
  visited_in_.resize(entries_.size());
  ++walks_;
  Terms terms;
  for (std::vector<Token> open{value}; !open.empty() && terms.defect.empty();) {
    Token token = open.back();
    open.pop_back();
    const bool repeated = std::exchange(visited_in_[token], walks_) == walks_;
    while (repeated && token >= first_made_) {
      token = entries_[token].left;
    }
    if (token >= first_made_) {
      open.insert(open.end(), {entries_[token].left, entries_[token].right});
      continue;
    }
    if (token == unwritten) {
      terms.defect = value == unwritten ? "never written" : "a sum with unwritten memory";
      break;
    }
    const std::int64_t cell = (token - 1) % input_cells_;
    terms.members.push_back((token - 1) / input_cells_);
    if (repeated) {
      terms.defect = fmt::format("a sum that counts gpu {} twice", terms.members.back());
    } else if (terms.cell >= 0 && terms.cell != cell) {
      const std::int64_t one = terms.cell / cells_per_chunk_;
      const std::int64_t other = cell / cells_per_chunk_;
      terms.defect = one == other
                         ? fmt::format("a sum of different parts of chunk {}", one)
                         : fmt::format("a sum of different chunks ({} and {})", one, other);
    }
    terms.cell = cell;
  }
  return terms;
}

bool Values::is(Token token, const Expected& expected) {
  const Token value = entries_[token].value;
  if (expected.member || members_ == 1) {
    return value == input(expected.member.value_or(0), expected.cell);
  }
  full_sum_of_.resize(entries_.size());
  if (full_sum_of_[value] == 0) {
    const Terms terms = terms_of(value);
    const bool full = terms.defect.empty() && terms.members.size() == members_;
    full_sum_of_[value] = full ? 1 + terms.cell : 0xffff'ffff;
  }
  return full_sum_of_[value] == 1 + expected.cell;
}

std::string Values::describe(Token token) {
  const Terms terms = terms_of(entries_[token].value);
  if (!terms.defect.empty()) {
    return terms.defect;
  }
  return fmt::format("{}input chunk {} of {}", terms.members.size() > 1 ? "the sum of " : "",
                     terms.cell / cells_per_chunk_, list_gpus(terms.members));
}

std::string Values::describe(const Expected& expected) const {
  const std::int64_t chunk = expected.cell / cells_per_chunk_;
  return expected.member
             ? fmt::format("input chunk {} of gpu {}", chunk, *expected.member)
             : fmt::format("the sum of input chunk {} of gpus 0-{}", chunk, members_ - 1);
}

void Values::index_flows() {
  // A token's first use has a higher number, so two sweeps do the work of a depth-first walk.
  flow_size_.assign(entries_.size(), 1);
  for (Token token = 0; token < entries_.size(); ++token) {
    if (const Token user = entries_[token].first_use; user != 0) {
      flow_size_[user] += flow_size_[token];
    }
  }
  flow_start_.resize(entries_.size());
  std::vector<std::uint32_t> next_free(entries_.size());
  std::uint32_t next_root = 0;
  for (Token token = entries_.size(); token-- > 0;) {
    const Token user = entries_[token].first_use;
    std::uint32_t& free = user != 0 ? next_free[user] : next_root;
    flow_start_[token] = free;
    free += flow_size_[token];
    next_free[token] = flow_start_[token] + 1;
  }
}

bool Values::flows_into(Token earlier, Token later) const {
  const auto within = [&](Token outer) {
    return flow_start_[earlier] - flow_start_[outer] < flow_size_[outer];
  };
  return within(later) || within(entries_[later].value);
}

}  // namespace rankcast::plan
