// The weights of a plan, in the order in which its steps first need them.
#pragma once

#include "compiler/ir/graph.hpp"
#include "compiler/options.hpp"
#include "schema/layout.hpp"

namespace tfc {

class WeightPool {
 public:
  /// The offset of the constant in `layout`. One that is wanted twice alike is stored once.
  Int add(const Type& type, const ConstantData& data, const Layout& layout);

  /// It lets go of each plain weight once that is packed, so it is the last call.
  Buffer pack(const CompileOptions& options);

 private:
  struct Weight {
    Type type;
    ConstantData data;
    Layout layout;
    Int offset = 0;
  };
  std::vector<Weight> weights_;
  /// By the checksum of their plain data.
  std::multimap<std::uint64_t, Int> numbers_;
  Int bytes_ = 0;
};

}  // namespace tfc
