// A program written against the classes that 227c43a generates. It runs in the folder that it lies
// in. Every later release must build and run it unchanged, with those headers and with its own.

#include <cstdint>
#include <iostream>

#include <lookup.hpp>
#include <totals.hpp>

namespace {

void expect(bool is_so, const char* claim) {
  if (!is_so) throw std::logic_error(claim);
}
#define EXPECT(claim) expect(claim, #claim)

/// Row i of the model's table is 2i, 2i + 1.
void look_up() {
  tables::Lookup lookup{tfc::Plan("lookup.plan")};
  lookup.input_ids().resize(2, 3);
  for (std::int32_t& id : lookup.input_ids()) id = 1;
  lookup.input_ids()(1, 2) = 9;
  lookup.run();
  EXPECT(lookup.output_y().shape()[0] == 2 && lookup.output_y().size() == 12);
  EXPECT(lookup.output_y()[0] == 2 && lookup.output_y()(1, 2, 1) == 19);
}

/// The state starts at 100, and each run adds a row of the table.
void add_up() {
  Totals totals{tfc::Plan("totals.plan")};
  totals.input_ids()[0] = 2;
  totals.run();
  EXPECT(totals.output_y()(0, 1) == 105);

  tfc::Tensor<float, 1, 2> total{};
  totals.write_state_total(total);
  totals.run();
  totals.read_state_total(total);
  EXPECT(total(0, 0) == 4);
  totals.context().reset_state();
  totals.read_state_total(total);
  EXPECT(total(0, 0) == 100);
}

}  // namespace

int main() try {
  look_up();
  add_up();
} catch (const std::exception& error) {
  std::cerr << "not so: " << error.what() << '\n';
  return 1;
}
