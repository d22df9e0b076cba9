#include "plan/synthesis/milp.h"

#include <dlfcn.h>

#include <string>

#include "base/error.h"

namespace rankcast::synthesis {

Solution solve(const IntegerProgram& program, int most_nodes, double most_seconds) {
  // It is found through the run path of the program or module, and stays loaded.
  void* library = dlopen("librankcast_cbc.so", RTLD_LAZY | RTLD_LOCAL);
  const void* plug_in = library != nullptr ? dlsym(library, "rankcast_solver_plug_in") : nullptr;
  if (plug_in == nullptr) {
    refuse("", std::string("the solver of sketches cannot be loaded: ") + dlerror(),
           "keep lib/rankcast with the rest of the installation, and install CBC (Debian's "
           "coinor-libcbc3, conda-forge's coin-or-cbc)");
  }
  return static_cast<const SolverPlugIn*>(plug_in)->solve(program, most_nodes, most_seconds);
}

}  // namespace rankcast::synthesis
