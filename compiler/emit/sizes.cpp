#include "compiler/emit/sizes.hpp"

#include "schema/sizes/size_table.hpp"

namespace tfc {

Int SizeWriter::add(SizeKind kind, Int left, Int right) {
  entry_->sizes.push_back(
      std::make_unique<StoredSize>(StoredSize{.kind = kind, .left = left, .right = right}));
  return kFirstStoredTag + std::ssize(entry_->sizes) - 1;
}

Int SizeWriter::stored(Dim size) {
  if (!size.varies()) return size.fixed();
  if (const auto known = tags_.find(size); known != tags_.end()) return known->second;
  Int tag = 0;
  if (const Atom* atom = SizeTable::atom_of(size)) {
    const Int left = stored(atom->left);
    tag = add(atom->kind, left, stored(atom->right));
    entry_->sizes.back()->name = atom->name;
  } else {
    for (auto [term, factors] : SizeTable::terms_of(size)) {
      for (const Int factor : stored(factors))
        term = term == 1 ? factor : add(SizeKind::Product, term, factor);
      tag = tag == 0 ? term : add(SizeKind::Sum, tag, term);
    }
  }
  StoredSize& added = *entry_->sizes[tag - kFirstStoredTag];
  added.least = size.least();
  added.most = size.most();
  return tags_[size] = tag;
}

Ints SizeWriter::stored(const Dims& sizes) {
  Ints numbers;
  for (const Dim size : sizes) numbers.push_back(stored(size));
  return numbers;
}

}  // namespace tfc
