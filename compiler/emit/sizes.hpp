// From the compiler's sizes to an entry's tags.
#pragma once

#include "schema/plan_file.hpp"

namespace tfc {

/// Gives the entry each size when it is first asked for, after those that it is made of.
class SizeWriter {
 public:
  explicit SizeWriter(Entry& entry) : entry_(&entry) {}

  /// A fixed size stays as it is.
  Int stored(Dim size);
  Ints stored(const Dims& sizes);

 private:
  Int add(SizeKind kind, Int left, Int right);

  Entry* entry_;
  DimMap<Int> tags_;
};

}  // namespace tfc
