// From the compiler's tags to an entry's.
#pragma once

#include <map>

#include "schema/plan_file.hpp"

namespace tfc {

/// Gives the entry each size when it is first asked for, after those that it is made of.
class SizeWriter {
 public:
  explicit SizeWriter(Entry& entry) : entry_(&entry) {}

  /// A fixed size stays as it is.
  Int stored(Size size);
  Ints stored(Ints sizes);

 private:
  Int add(SizeKind kind, Int left, Int right);

  Entry* entry_;
  std::map<Int, Int> tags_;
};

}  // namespace tfc
