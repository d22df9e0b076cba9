#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rankcast::plan {

/// What an output cell should hold: input cell `cell` of `member`, or its sum over all members.
struct Expected {
  std::int64_t cell = 0;
  std::optional<std::uint32_t> member;
};

/// Symbolic data. Each input cell, and each copy or sum that a step makes, is a token that points
/// at what it was made from, so a sum over any number of members takes constant space.
class Values {
 public:
  using Token = std::uint32_t;
  static constexpr Token unwritten = 0;

  Values(std::uint32_t members, std::int64_t input_cells, std::int64_t cells_per_chunk);

  void reserve(std::size_t more);

  [[nodiscard]] Token input(std::uint32_t member, std::int64_t cell) const {
    return 1 + member * input_cells_ + cell;
  }
  Token copy(Token token);
  Token sum(Token a, Token b);

  bool is(Token token, const Expected& expected);
  /// "chunk 2 of gpus 0-2, 5", or why it is not such a sum.
  std::string describe(Token token);
  [[nodiscard]] std::string describe(const Expected& expected) const;

  /// Call once all tokens are made, before flows_into.
  void index_flows();
  /// True only if `later` was computed from `earlier`. It follows each token's first use alone.
  [[nodiscard]] bool flows_into(Token earlier, Token later) const;

 private:
  struct Entry {
    Token value = 0;  ///< The input or sum that it is a copy of, or itself.
    Token left = 0;   ///< The values of a sum's terms.
    Token right = 0;
    Token first_use = 0;
  };
  /// The terms of a value, or the first thing wrong with them.
  struct Terms {
    std::int64_t cell = -1;
    std::vector<std::uint32_t> members;
    std::string defect;
  };

  Token use(Token token);
  Terms terms_of(Token value);

  std::uint32_t members_;
  std::int64_t input_cells_;
  std::int64_t cells_per_chunk_;
  Token first_made_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> full_sum_of_;  ///< By value: 1 + its cell, once that is proved.
  std::vector<std::uint32_t> visited_in_;
  std::uint32_t walks_ = 0;
  /// Each token's interval in a walk of the forest of first uses.
  std::vector<std::uint32_t> flow_start_;
  std::vector<std::uint32_t> flow_size_;
};

}  // namespace rankcast::plan
