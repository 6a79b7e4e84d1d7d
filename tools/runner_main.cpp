#include "tools/command_line/command_line.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): only printing an error can still throw.
int main(int argc, char** argv) { return tfc::run_runner_line({argv, argv + argc}); }
