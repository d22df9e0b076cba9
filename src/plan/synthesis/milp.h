#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace rankcast::synthesis {

/// A mixed-integer program to minimise, with a feasible start.
struct IntegerProgram {
  struct Variable {
    double cost = 0;
    double most = 1;  ///< The least is 0.
    bool is_integer = true;
    double start = 0;
  };
  struct Constraint {
    std::vector<std::pair<std::uint32_t, double>> terms;  ///< Each variable at most once.
    double least = 0;
    double most = 0;
  };

  std::uint32_t add(Variable variable) {
    variables.push_back(variable);
    return variables.size() - 1;
  }

  std::vector<Variable> variables;
  std::vector<Constraint> constraints;
};

inline constexpr double no_bound = 1e30;

struct Solution {
  std::vector<double> values;  ///< Empty if the solver found nothing.
  bool ran_out_of_time = false;
};

/// Why the solver's library cannot be loaded; empty if it can.
std::string solver_problem();

/// Solves with COIN-OR CBC. The limit on nodes keeps the result repeatable; that on time does not.
Solution solve(const IntegerProgram& program, int most_nodes, double most_seconds);

}  // namespace rankcast::synthesis
