#include <Cbc_C_Interface.h>

#include <memory>
#include <mutex>
#include <numeric>
#include <string>

#include "plan/synthesis/milp.h"

namespace rankcast::synthesis {
namespace {

void load_program(Cbc_Model* model, const IntegerProgram& program) {
  std::vector<CoinBigIndex> starts(program.variables.size() + 1);
  std::vector<double> least;
  std::vector<double> most;
  for (const IntegerProgram::Constraint& constraint : program.constraints) {
    least.push_back(constraint.least);
    most.push_back(constraint.most);
    for (const auto& [variable, factor] : constraint.terms) {
      ++starts[variable + 1];
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> rows(starts.back());
  std::vector<double> factors(starts.back());
  std::vector<CoinBigIndex> next = starts;
  for (std::size_t row = 0; row < program.constraints.size(); ++row) {
    for (const auto& [variable, factor] : program.constraints[row].terms) {
      rows[next[variable]] = static_cast<int>(row);
      factors[next[variable]++] = factor;
    }
  }
  std::vector<double> limits;
  std::vector<double> costs;
  std::vector<int> integers;
  std::vector<double> start;
  for (const IntegerProgram::Variable& variable : program.variables) {
    if (variable.is_integer) {
      integers.push_back(static_cast<int>(costs.size()));
      start.push_back(variable.start);
    }
    limits.push_back(variable.most);
    costs.push_back(variable.cost);
  }
  Cbc_loadProblem(model, static_cast<int>(costs.size()), static_cast<int>(least.size()),
                  starts.data(), rows.data(), factors.data(), nullptr, limits.data(), costs.data(),
                  least.data(), most.data());
  for (const int variable : integers) {
    Cbc_setInteger(model, variable);
  }
  Cbc_setMIPStartI(model, static_cast<int>(integers.size()), integers.data(), start.data());
}

Solution solve_with_cbc(const IntegerProgram& program, int most_nodes, double most_seconds) {
  // CBC keeps its parameters in globals.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const std::unique_ptr<Cbc_Model, decltype(&Cbc_deleteModel)> model(Cbc_newModel(),
                                                                     Cbc_deleteModel);
  load_program(model.get(), program);
  Cbc_setLogLevel(model.get(), 0);
  const std::pair<const char*, std::string> parameters[] = {
      {"log", "0"},
      {"slog", "0"},
      {"preprocess", "off"},
      {"cuts", "off"},
      {"strong", "0"},
      {"trust", "0"},
      {"ratio", "0.005"},
      {"maxNodes", std::to_string(most_nodes)},
      {"seconds", std::to_string(most_seconds)}};
  for (const auto& [name, value] : parameters) {
    Cbc_setParameter(model.get(), name, value.c_str());
  }
  Cbc_solve(model.get());
  Solution solution{.ran_out_of_time = Cbc_isSecondsLimitReached(model.get()) != 0};
  if (const double* values = Cbc_bestSolution(model.get())) {
    solution.values.assign(values, values + program.variables.size());
  }
  return solution;
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const SolverPlugIn rankcast_solver_plug_in{solve_with_cbc};

}  // namespace rankcast::synthesis
