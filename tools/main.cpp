#include "tools/command_line/command_line.hpp"

int main(int argc, char** argv) { return tfc::run_command_line({argv, argv + argc}); }
