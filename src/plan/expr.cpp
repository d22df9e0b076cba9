#include "plan/expr.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace rankcast::plan {

enum class Expr::Operator : std::uint8_t {
  member,
  loop_index,
  lookup,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  exclusive_or,
  bit_and,
  shift_left,
  minimum,
};

struct Expr::Term {
  Operator op = Operator::member;
  std::uint64_t loops = 0;  ///< Bit d is set if the value depends on the loop at depth d.
  Expr a;
  Expr b;
  Table table;

  static std::int64_t apply(Operator op, std::int64_t a, std::int64_t b);
};

namespace {

[[noreturn]] void reject_expression(const char* problem, std::int64_t value) {
  report_wrong("", fmt::format("an expression of the plan {} {}", problem, value), "");
}

std::int64_t floored_quotient(std::int64_t a, std::int64_t b) {
  if (b <= 0) {
    reject_expression("divides by", b);
  }
  return a / b - (a % b < 0 ? 1 : 0);
}

std::uint64_t loop_bit(std::uint32_t depth) { return std::uint64_t{1} << std::min(depth, 63U); }

}  // namespace

std::int64_t Expr::Term::apply(Operator op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case Operator::add:
      return a + b;
    case Operator::subtract:
      return a - b;
    case Operator::multiply:
      return a * b;
    case Operator::divide:
      return floored_quotient(a, b);
    case Operator::remainder:
      return a >= 0 && a < b ? a : a - floored_quotient(a, b) * b;
    case Operator::exclusive_or:
      return a ^ b;
    case Operator::bit_and:
      return a & b;
    case Operator::shift_left:
      if (b < 0 || b > 62) {
        reject_expression("shifts by", b);
      }
      return a << b;
    default:
      return std::min(a, b);
  }
}

Expr Expr::member() {
  Expr result;
  result.term_ = std::make_shared<const Term>();
  return result;
}

Expr Expr::loop_index(std::uint32_t depth) {
  Expr result;
  result.term_ = std::make_shared<const Term>(Term{Operator::loop_index, loop_bit(depth), depth});
  return result;
}

Expr Expr::lookup(Table table, const Expr& index) {
  Expr result;
  const std::uint64_t loops = index.term_ ? index.term_->loops : 0;
  result.term_ =
      std::make_shared<const Term>(Term{Operator::lookup, loops, index, 0, std::move(table)});
  return result;
}

Expr Expr::combine(Operator op, const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) {
    return Term::apply(op, a.constant_, b.constant_);
  }
  const bool neutral_zero = op == Operator::add || op == Operator::subtract;
  const bool neutral_one = op == Operator::multiply || op == Operator::divide;
  if (b.is_constant() &&
      ((neutral_zero && b.constant_ == 0) || (neutral_one && b.constant_ == 1))) {
    return a;
  }
  Expr result;
  const std::uint64_t loops = (a.term_ ? a.term_->loops : 0) | (b.term_ ? b.term_->loops : 0);
  result.term_ = std::make_shared<const Term>(Term{op, loops, a, b});
  return result;
}

Expr operator+(const Expr& a, const Expr& b) { return Expr::combine(Expr::Operator::add, a, b); }
Expr operator-(const Expr& a, const Expr& b) {
  return Expr::combine(Expr::Operator::subtract, a, b);
}
Expr operator*(const Expr& a, const Expr& b) {
  return Expr::combine(Expr::Operator::multiply, a, b);
}
Expr operator/(const Expr& a, const Expr& b) { return Expr::combine(Expr::Operator::divide, a, b); }
Expr operator%(const Expr& a, const Expr& b) {
  return Expr::combine(Expr::Operator::remainder, a, b);
}
Expr operator^(const Expr& a, const Expr& b) {
  return Expr::combine(Expr::Operator::exclusive_or, a, b);
}
Expr operator&(const Expr& a, const Expr& b) {
  return Expr::combine(Expr::Operator::bit_and, a, b);
}
Expr operator<<(const Expr& a, const Expr& b) {
  return Expr::combine(Expr::Operator::shift_left, a, b);
}
Expr minimum(const Expr& a, const Expr& b) { return Expr::combine(Expr::Operator::minimum, a, b); }

bool Expr::uses_loop(std::uint32_t depth) const {
  return term_ && (term_->loops & loop_bit(depth)) != 0;
}

std::int64_t Expr::evaluate_term(const Scope& scope) const {
  const Term& term = *term_;
  if (term.op == Operator::member) {
    return scope.member;
  }
  const std::int64_t a = term.a.evaluate(scope);
  if (term.op == Operator::loop_index) {
    if (std::cmp_greater_equal(a, scope.loop_indices.size())) {
      reject_expression("is outside the loop that it names, at depth", a);
    }
    return scope.loop_indices[a];
  }
  if (term.op == Operator::lookup) {
    if (a < 0 || std::cmp_greater_equal(a, term.table->size())) {
      reject_expression("reads past its table, at", a);
    }
    return (*term.table)[a];
  }
  return Term::apply(term.op, a, term.b.evaluate(scope));
}

}  // namespace rankcast::plan
