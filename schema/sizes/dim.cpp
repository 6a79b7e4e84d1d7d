#include "schema/sizes/dim.hpp"

#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc {

bool Size::is_in_table() const {
  const SizeTable* table = SizeTable::of_this_thread();
  return table != nullptr && table->has(number_);
}

Interval Size::bounds() const { return SizeTable::of_this_thread()->bounds_of(number_); }

Size Size::combine_in_table(SizeKind kind, Size left, Size right) {
  return SizeTable::of_this_thread()->combine(kind, left, right);
}

Int Size::typical() const {
  if (!varies()) return number_;
  return SizeTable::of_this_thread()->value_of(number_,
                                               [](Size symbol) { return probe_values(symbol)[1]; });
}

bool is_at_most(Size a, Size b) {
  if (a.most() <= b.least() || a == b) return true;
  return a.least() <= b.most() && SizeTable::of_this_thread()->proves_at_most(a, b);
}

std::string to_string(Size size) {
  return size.varies() ? text("{}..{}", size.least(), size.most()) : std::to_string(Int{size});
}

}  // namespace tfc
