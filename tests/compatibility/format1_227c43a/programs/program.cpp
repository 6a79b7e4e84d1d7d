// A program written against the C++ API of 227c43a. It runs in the folder that it lies in.
// Every later release must build and run it unchanged.

#include <array>
#include <cstdint>
#include <iostream>
#include <tfc/runtime.hpp>

namespace {

using Extents = std::vector<std::int64_t>;

void expect(bool is_so, const char* claim) {
  if (!is_so) throw std::logic_error(claim);
}
#define EXPECT(claim) expect(claim, #claim)

/// Row i of the model's table is 2i, 2i + 1, and there are ten.
void look_up() {
  tfc::PlanOptions options;
  options.threads = 1;
  options.copy = true;
  options.skip_weight_checksum = true;
  options.forbid_repacking = true;
  options.max_bytes = 1 << 30;
  options.without_onednn = true;
  const tfc::Plan from_file("lookup.plan", options);
  const auto plan =
      tfc::Plan::from_memory(from_file.info().file, from_file.info().file_bytes, {1, true});
  EXPECT(plan.entries().size() == 1 && plan.entry_for("ids", {2, 3}) == "main");
  EXPECT(plan.inputs()[0].least_shape == Extents({1, 3}) && plan.outputs()[0].count == 24);
  EXPECT(plan.has_independent_rows() && plan.note().empty() && plan.arena_bytes() < 1 << 20);

  std::array<std::int32_t, 3> ids = {0, 4, 9};
  std::array<float, 6> y{};
  tfc::Context context(plan);
  context.set_input_shape("ids", {1, 3});
  context.prepare();
  context.bind_input("ids", ids.data(), ids.size());
  context.bind_output(context.output_index("y"), y.data(), y.size());
  context.cancel();
  context.run();
  EXPECT(context.output_shape("y") == Extents({1, 3, 2}) && y[2] == 8 && y[5] == 19);

  ids[0] = 10;
  tfc_status status = TFC_OK;
  try {
    context.run();
  } catch (const tfc::Error& error) {
    status = error.status();
  }
  EXPECT(status == TFC_BAD_DATA);
}

/// The state starts at 100, and each run adds a row of the table.
void add_up() {
  const tfc::Plan plan("totals.plan");
  EXPECT(plan.state()[0].name == "total" && plan.state()[0].dtype == TFC_FLOAT32);
  tfc::Context first(plan);
  tfc::ContextOptions options;
  options.shares_state_with = &first;
  options.max_iterations = 10;
  options.real_time = true;
  tfc::Context second(plan, "main", options);

  const std::int32_t id = 2;
  std::array<float, 2> total = {1, 2};
  first.write_state("total", total.data(), total.size());
  second.bind_input("ids", &id, 1);
  second.run();
  first.read_state("total", total.data(), total.size());
  EXPECT(total[0] == 5 && total[1] == 7);
  first.reset_state();
  second.read_state("total", total.data(), total.size());
  EXPECT(total[0] == 100);
}

}  // namespace

int main() try {
  look_up();
  add_up();
} catch (const std::exception& error) {
  std::cerr << "not so: " << error.what() << '\n';
  return 1;
}
