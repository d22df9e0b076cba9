#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace rankcast::plan {

/// The values that an expression can name.
struct Scope {
  std::int64_t member = 0;
  std::span<const std::int64_t> loop_indices;  ///< Outermost loop first.
};

/// An integer expression over the member's number and the indices of the loops around it.
/// It is data, so plans can be unrolled, verified and exported. A constant allocates nothing.
class Expr {
 public:
  using Table = std::shared_ptr<const std::vector<std::int32_t>>;

  Expr(std::int64_t constant = 0) : constant_(constant) {}

  static Expr member();
  /// Counts from 0. Depth 0 is the outermost loop of the lane.
  static Expr loop_index(std::uint32_t depth = 0);
  static Expr lookup(Table table, const Expr& index);

  friend Expr operator+(const Expr& a, const Expr& b);
  friend Expr operator-(const Expr& a, const Expr& b);
  friend Expr operator*(const Expr& a, const Expr& b);
  /// Division rounds down, and a remainder is never negative.
  friend Expr operator/(const Expr& a, const Expr& b);
  friend Expr operator%(const Expr& a, const Expr& b);
  friend Expr operator^(const Expr& a, const Expr& b);
  friend Expr operator&(const Expr& a, const Expr& b);
  friend Expr operator<<(const Expr& a, const Expr& b);
  friend Expr minimum(const Expr& a, const Expr& b);

  [[nodiscard]] std::int64_t evaluate(const Scope& scope) const {
    return term_ ? evaluate_term(scope) : constant_;
  }
  [[nodiscard]] bool is_constant() const { return !term_; }
  [[nodiscard]] bool uses_loop(std::uint32_t depth) const;

 private:
  struct Term;
  enum class Operator : std::uint8_t;
  static Expr combine(Operator op, const Expr& a, const Expr& b);
  [[nodiscard]] std::int64_t evaluate_term(const Scope& scope) const;

  std::int64_t constant_ = 0;
  std::shared_ptr<const Term> term_;
};

}  // namespace rankcast::plan
