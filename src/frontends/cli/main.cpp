#include "frontends/cli/cli.h"

int main(int argc, char** argv) { return rankcast::cli::run_program({argv, argv + argc}); }
