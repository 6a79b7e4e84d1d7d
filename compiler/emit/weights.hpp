// The weights that a plan's variants share, in the order in which its steps first need them.
#pragma once

#include <set>

#include "compiler/contract/options.hpp"
#include "compiler/ir/graph.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

class WeightPool {
 public:
  /// The offset of the constant in `layout`. One that is wanted twice alike is stored once.
  Int add(const Type& type, const ConstantData& data, const Layout& layout);

  /// From now on `place` stores weights in this dtype too, if it is narrower than float32.
  void note_dtype(DType dtype);
  /// Adds a step's constant, and says in `tensor` where and how it is stored.
  void place(const ConstantData& data, StoredTensor& tensor);

  /// From now on `place` takes the weights so far in the layouts that they have, for the loader to
  /// repack.
  void begin_variant() { lenders_ = std::ssize(weights_); }

  /// Call this last, since each plain weight is freed once it is packed.
  Buffer pack(const CompileOptions& options);

 private:
  struct Weight {
    Type type;
    ConstantData data;
    Layout layout;
    Int offset = 0;
  };

  const Weight& find_or_add(const Type& type, const ConstantData& data, const Layout& layout,
                            bool may_borrow);

  std::vector<Weight> weights_;
  /// So many of them are of earlier variants.
  Int lenders_ = 0;
  /// By the checksum of their plain data.
  std::multimap<std::uint64_t, Int> numbers_;
  Int bytes_ = 0;
  std::set<DType> narrow_dtypes_;
};

}  // namespace tfc
