#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/cli/command.h"

namespace rankcast::cli {

/// The program, with every command.
Command root_command();

Command search_command();
Command run_command();
Command bench_command();
Command gen_command();
Command capture_command();
Command diff_command();
Command timeline_command();
Command check_command();
Command convert_command();
Command astra_command();
Command cluster_command();
Command synth_command();
Command plan_command();
Command exec_command();
Command completion_command();
Command config_command();
Command calibrate_command();

/// The words that go before the user's when the program is started through a link of this name.
std::vector<std::string> words_implied_by(std::string_view program);

}  // namespace rankcast::cli
