// Which slots share memory on purpose.
#pragma once

#include "compiler/schedule/schedule.hpp"

namespace tfc {

/// A family is the slots that views tie together. They form a tree, in which a concat's parts and a
/// slice lie within their whole. So two of them that are not the results of views share no byte.
class Families {
 public:
  /// Fails unless each view's slots lie as its op says, and no slot lies in two wholes.
  explicit Families(const Schedule& schedule);

  /// The slot that spans the whole of `slot`'s family.
  Int root_of(Int slot) const { return roots_[slot]; }
  /// Null unless `slot` is the result of a view.
  const View* view_giving(Int slot) const { return views_[slot]; }

 private:
  std::vector<const View*> views_;
  Ints roots_;
};

}  // namespace tfc
