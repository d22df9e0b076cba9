#include "api/options/tables.h"

namespace rankcast {

Options options_of(WorkloadOptions& options) {
  return {
      Option{"--groups", "FILE", &options.groups,
             "The members of each communicator. The default is a comm_group.json beside the rank "
             "files."}
          .as(Option::Form::input_file),
      Option{"--ranks", "N", &options.ranks,
             "For a text workload, for one rank's trace that stands for all, or to resize a "
             "profiled job."}
          .from(1),
      {"--time-unit", "UNIT", &options.time_unit,
       "Of the times in a JSON workload that states none: ns (the default), us, ms or s."},
      {"--data-parallel", "GROUP", &options.data_parallel,
       "The group of a profile that grows with --ranks, or none. By default the profile tells."},
      Option{"--kernels", "FILE", &options.kernels,
             "More patterns that tell from a recorded kernel's name what it does."}
          .as(Option::Form::input_file),
      {"--element-bytes", "X", &options.element_bytes,
       "The size of the elements that symbolic_tensor_graph counts. The default is 2."},
      {"--as-written", "", &options.as_written,
       "Read a Chakra trace as ASTRA-sim does, and infer no waits, types or sizes."},
  };
}

}  // namespace rankcast
