#include "schema/sizes/dim.hpp"

#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc {

Int Dim::refuse_as_varying() const {
  fail("a size that must be fixed varies: {}; give it one value with --input", *this);
}

Interval Dim::bounds() const { return table_->bounds_of(*this); }

Dim Dim::combine_in_table(SizeKind kind, Dim left, Dim right) {
  return table_of(left, right).combine(kind, left, right);
}

Int Dim::typical() const {
  return value_of(*this, [](Dim symbol) { return probe_values(symbol)[1]; });
}

bool is_at_most(Dim a, Dim b) {
  if (a.most() <= b.least() || a == b) return true;
  return a.least() <= b.most() && table_of(a, b).proves_at_most(a, b);
}

bool Dims::are_all(Int number) const {
  return std::ranges::all_of(*this, [&](Dim size) { return size.is(number); });
}

Ints Dims::fixed() const {
  Ints numbers(size());
  std::ranges::transform(*this, numbers.begin(), &Dim::fixed);
  return numbers;
}

Ints Dims::most() const {
  Ints numbers(size());
  std::ranges::transform(*this, numbers.begin(), &Dim::most);
  return numbers;
}

Dim product(std::span<const Dim> sizes) {
  return std::ranges::fold_left(sizes, Dim(1), std::multiplies());
}

Dims varying_among(Dims sizes) {
  std::erase_if(sizes, std::not_fn(&Dim::varies));
  std::ranges::sort(sizes, Dim::Order());
  sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
  return sizes;
}

}  // namespace tfc
