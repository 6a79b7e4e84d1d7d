// The ops that pass between sizes and data.
#include "kernels/portable/rows.hpp"
#include "support/failure.hpp"

namespace tfc::portable {

Routine prepare(const Sizes& op, Tensors tensors, Int /*threads*/) {
  return {.run = [sizes = op.sizes.fixed(), result = Rows<Int>(tensors, 1)](const Call& call) {
    for (Int row = 0; row < result.count(); ++row)
      result.write(call, row, &sizes[row * result.length()]);
  }};
}

Routine prepare(const Measure& /*op*/, Tensors /*tensors*/, Int /*threads*/) {
  fail("measuring is not a kernel's work");
}

Routine prepare(const Find& /*op*/, Tensors tensors, Int /*threads*/) {
  const Rows<Int> flags(tensors, 0);
  const Rows<Int> positions(tensors, 1);
  const Rows<Int> total(tensors, 2);
  const Int length = flags.length();
  const auto run = [=](const Call& call, Int /*item*/, const auto& buffers) {
    Int* const found = buffers[0];
    Int count = 0;
    if (length > 0) {
      // A position overwrites only flags that have been read.
      const Int* given = flags.read(call, 0, found);
      for (Int i = 0; i < length; ++i) {
        const bool is_set = given[i] != 0;
        found[count] = i;
        count += is_set ? 1 : 0;
      }
      std::fill(found + count, found + length, 0);
      positions.write(call, 0, found);
    }
    total.write(call, 0, &count);
  };
  return routine_of_items<Int>(1, 1, std::array{length}, run);
}

}  // namespace tfc::portable
