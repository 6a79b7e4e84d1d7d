// The builder's scope, for TensorFlow's edges, which carry more than tensors.
#pragma once

#include "compiler/build/layers/quantization.hpp"
#include "compiler/build/scope/scope.hpp"
#include "compiler/frontends/tensorflow/ops/array_writes.hpp"

namespace tfc::tf {

class DatumScope : public Scope {
 public:
  using Scope::Scope;

  /// `datum` with its tensors as values of this scope's graph.
  Datum captured(const Datum& datum);
  /// The tensor for a reference to a variable or for seeded noise, and anything else as it is.
  Datum dereferenced(const Datum& datum);

  ArrayWrites& array_writes() { return array_writes_; }
  FakeQuantization& fake_quantization() { return fake_quantization_; }

 private:
  ArrayWrites array_writes_{graph()};
  FakeQuantization fake_quantization_;
};

}  // namespace tfc::tf
