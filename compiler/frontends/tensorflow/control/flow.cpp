#include "compiler/frontends/tensorflow/control/flow.hpp"

namespace tfc::tf {

void Flow::meet(const Flow& other) {
  if (fate != Fate::kDead && !other.is_live()) fate = other.fate;
  if (!fault) fault = other.fault;
  for (const auto& [predicate, side] : other.conditions) {
    if (conditions.emplace(predicate, side).first->second != side) fate = Fate::kDead;
  }
}

Flow attempt(const std::function<std::string()>& context, const std::function<void()>& action) {
  try {
    action();
    return {};
  } catch (const Fault& fault) {
    return {.fate = Fate::kFailed, .fault = std::make_shared<Fault>(fault)};
  } catch (const Failure& failure) {
    if (failure.cause() == Cause::kOverLimit)
      fail(failure.cause(), "{}: {}", context(), failure.what());
    const Failure placed(failure.cause(), text("{}: {}", context(), failure.what()));
    return {.fate = Fate::kFailed, .fault = std::make_shared<Fault>(placed)};
  }
}

Expr predicate_in(const Flow& flow) {
  const auto* tensor = std::get_if<Expr>(&flow.value);
  if (tensor == nullptr || tensor->dtype() != DType::Bool || !tensor->count().is(1))
    fail("its predicate must be one bool, not {}", describe(flow.value));
  return reshape(*tensor, {});
}

}  // namespace tfc::tf
