#include <algorithm>
#include <iostream>
#include <ranges>

#include "support/failure.hpp"
#include "tools/report.hpp"
#include "tools/runner.hpp"

namespace tfc {

void run_command(const RunArguments& arguments) {
  constexpr Int kValuesShown = 8;
  Runner runner(load_plan(arguments), arguments.entry);
  Executor& executor = runner.executor();
  const std::vector<std::string> missing = runner.read_inputs(arguments.inputs);
  if (!missing.empty())
    fail("no data for input '{}'; add --input {}=FILE.npy", join(missing, "', '"), missing[0]);
  Ints outputs;
  for (const Assignment& output : arguments.outputs)
    outputs.push_back(executor.find_port(Direction::kOutput, output.name));

  for (Int run = 0; run < arguments.repeat; ++run) executor.run();

  for (const auto& [index, output] : std::views::zip(outputs, arguments.outputs))
    write_npy(output.value, runner.outputs()[index]);
  if (!outputs.empty()) return;
  std::vector<Row> rows;
  for (const auto& [port, array] :
       std::views::zip(executor.ports(Direction::kOutput), runner.outputs())) {
    std::vector<std::string> values;
    for (const double value : array.doubles() | std::views::take(kValuesShown))
      values.push_back(text("{:g}", value));
    if (array.type.count() > kValuesShown) values.emplace_back("...");
    rows.push_back({port->name, to_string(array.type), join(values, " ")});
  }
  std::cout << aligned(rows);
}

}  // namespace tfc
