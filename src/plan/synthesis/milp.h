#pragma once

#include <cstdint>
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

/// Solves with COIN-OR CBC. The limit on nodes keeps the result repeatable; that on time does not.
Solution solve(const IntegerProgram& program, int most_nodes, double most_seconds);

/// What the plug-in that links CBC exports, under the name rankcast_solver_plug_in.
struct SolverPlugIn {
  Solution (*solve)(const IntegerProgram& program, int most_nodes, double most_seconds);
};

}  // namespace rankcast::synthesis
