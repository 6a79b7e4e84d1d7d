// The shape rules and the traits of checks, loops and sizes.

#include <algorithm>

#include "schema/rules/rules.hpp"
#include "support/failure.hpp"

namespace tfc::rules {

Results rule(const Check& /*op*/, Operands in) {
  expect_count(in, 1);
  require(in[0].dtype == DType::Bool && in[0].count().is(1), "the condition must be one bool");
  return {};
}

Traits traits(const Check& /*op*/) {
  return {Action::kComputes, Fails::kOnAnyDtype, Layouts::kUnrelated, OnReduced::kNeedsFloats,
          mixes_every_axis,  no_flops,           kNoFeature};
}

Results rule(const Repeat& op, Operands in) {
  require(within(op.carried, 1, std::ssize(in)), "a loop carries more than it has");
  expect_type(in[0], {DType::Bool, {}});
  return {in.begin(), in.begin() + op.carried};
}

Traits traits(const Repeat& /*op*/) {
  return {Action::kComputes, Fails::kOnAnyDtype, Layouts::kUnrelated, OnReduced::kNeedsFloats,
          mixes_every_axis,  no_flops,           kNoFeature};
}

Results rule(const Sizes& op, Operands in) {
  expect_count(in, 1);
  require(!is_float(in[0].dtype) && in[0].count().is(std::ssize(op.sizes)),
          "there must be a size for each integer");
  return {in[0]};
}

Traits traits(const Sizes& /*op*/) {
  return {Action::kComputes, Fails::kNever, Layouts::kUnrelated, OnReduced::kNeedsFloats,
          mixes_every_axis,  no_flops,      kNoFeature};
}

Results rule(const Measure& /*op*/, Operands in) {
  expect_count(in, 1);
  expect_type(in[0], {DType::I64, {}});
  return {};
}

Traits traits(const Measure& /*op*/) {
  return {Action::kComputes, Fails::kOnAnyDtype, Layouts::kUnrelated, OnReduced::kNeedsFloats,
          mixes_every_axis,  no_flops,           kNoFeature};
}

}  // namespace tfc::rules
