#include "api/options/tables.h"
#include "rankcast/exec.h"

namespace rankcast {

Options options_of(ExecOptions& options) {
  const Options own{
      Option{"--ranks", "N", &options.ranks,
             "The GPUs that it sees. The default is the whole cluster."}
          .from(1),
      {"--algorithm", "NAME", &options.algorithm, "The built-in algorithm wherever no plan fits."},
      Option{"--trace", "F", &options.trace,
             "Save the calls for 'rankcast run': F.json, or F.et for Chakra."}
          .as(Option::Form::output_file),
      {"--virtual-clock", "", &options.virtual_clock,
       "Make the program's clocks follow simulated time."},
      {"--no-data", "", &options.no_data,
       "Time the calls without moving data, which spares the memory."},
      {"--timeout", "SECONDS", &options.timeout_seconds,
       "How long ranks may wait for one that may only be slow; 0 for no limit."},
  };
  return own + simulation_options(options) + output_options(options);
}

}  // namespace rankcast
