#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/choice.h"
#include "base/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/astra.h"

namespace rankcast::cli {
namespace {

std::vector<Parameter> astra_flags() {
  std::vector<Parameter> flags =
      std::vector{
          option("--workload-configuration", "PREFIX",
                 "Rank r runs PREFIX.r.et. Any workload of 'rankcast run' will do.")
              .required(),
          option("--groups,--comm-group-configuration", "FILE",
                 "The members of each communicator."),
          positional("SWITCH", "The value of a --rendezvous-protocol that has no '='.")
              .required(false)
              .hidden(),
          option("--logging-configuration", "FILE", "Accepted and not used."),
      } +
      flags_of<AstraOptions>() + flags_of<WorkloadOptions>();
  std::erase_if(flags, [](const Parameter& flag) { return flag.names == "--groups"; });
  for (Parameter& flag : flags) {
    flag.is_required |=
        flag.name() == "--system-configuration" || flag.name() == "--network-configuration";
  }
  return flags;
}

bool wants_handshakes(const Arguments& arguments) {
  const std::string flag = "--rendezvous-protocol";
  if (!arguments.has(flag)) {
    if (arguments.has("SWITCH")) {
      refuse("rankcast astra", "unexpected argument " + quote(arguments.text("SWITCH")),
             "see 'rankcast astra --help'");
    }
    return false;
  }
  constexpr std::array<std::string_view, 4> values{"false", "true", "0", "1"};
  return choose(arguments.text("SWITCH", arguments.text(flag)), values, flag) % 2 == 1;
}

/// ASTRA-sim takes any path with "empty" in it for no file.
std::string optional_path(const Arguments& arguments, std::string_view name) {
  const std::string path = arguments.text(name);
  const bool none = path.find("empty") != std::string::npos && access(path.c_str(), F_OK) != 0;
  return none ? "" : path;
}

AstraOptions astra_options(const Arguments& arguments) {
  auto options = read_flags<AstraOptions>(arguments);
  if (options.free_network.empty() && options.report.empty() && !arguments.has("--json")) {
    options.free_network = "never";  // ASTRA-sim's own output has no place for it.
  }
  options.remote_memory = optional_path(arguments, "--remote-memory-configuration");
  options.rendezvous_protocol = wants_handshakes(arguments);
  options.logging_folder = arguments.text("--logging-folder", "log");
  return options;
}

int stand_in_for_astra(const Arguments& arguments) {
  ResultOutput output(arguments);
  ProgressLine progress;
  AstraOptions options = astra_options(arguments);
  show_progress(options, progress);
  const std::string path = arguments.text("--workload-configuration");
  WorkloadOptions reading = read_flags<WorkloadOptions>(arguments);
  reading.groups = optional_path(arguments, "--comm-group-configuration");

  AstraResult result = run_astra(path, reading, options);
  if (!optional_path(arguments, "--logging-configuration").empty()) {
    result.warnings.emplace_back("--logging-configuration is not used; see --logging-folder");
  }
  progress.erase();
  output.deliver(result);
  return 0;
}

}  // namespace

Command astra_command() {
  return {
      .name = "astra",
      .summary = "Stand in for ASTRA-sim: its flags, files, output and results",
      .details =
          "A warning names each of ASTRA-sim's modelling flaws that the result rests on. "
          "Links named AstraSim_Analytical_Congestion_Unaware, "
          "AstraSim_Analytical_Congestion_Aware and ns3.42-AstraSimNetwork-default run this "
          "command.",
      .parameters = astra_flags() + std::vector{json_option()},
      .examples =
          {{"rankcast astra --workload-configuration=w --system-configuration=system.json "
            "--network-configuration=network.yml",
            "Reproduce a run of the congestion-unaware back end."},
           {"rankcast astra --workload-configuration=w --system-configuration=system.json "
            "--network-configuration=config.txt --logical-topology-configuration=logical.json",
            "Reproduce a run of the ns-3 back end, packet by packet."}},
      .action = stand_in_for_astra,
  };
}

}  // namespace rankcast::cli
