#include "api/options/tables.h"

namespace rankcast {

Options options_of(WorkloadOptions& options) {
  return {
      Option{"--groups", "FILE", &options.groups,
             "The members of each communicator. The default is a comm_group.json beside the rank "
             "files."}
          .as(Option::Form::input_file),
      Option{"--ranks", "N", &options.ranks,
             "For a text workload, or for one rank's trace that stands for all."}
          .from(1),
      {"--time-unit", "UNIT", &options.time_unit,
       "Of the times in a JSON workload that states none: ns (the default), us, ms or s."},
  };
}

}  // namespace rankcast
