// Whether a slice such as x[i:i + 4] is shortened where it reaches past the edge.
//
// Shortening is TensorFlow's meaning, and makes the slice's length a size that the data decide. But
// many models fail on a shorter slice anyway. A first import shows which, and in the next those
// slices keep their full length, so that all that follows them keeps its fixed sizes.
#pragma once

#include <set>
#include <string>

#include "compiler/ir/graph.hpp"

namespace tfc {

class SliceLengths {
 public:
  /// A node, and one dimension of its operand.
  using Place = std::pair<std::string, Int>;

  bool keeps_full_length(const Place& place) const {
    return are_all_full_ || full_.contains(place);
  }
  /// Notes that `length` is measured for a slice whose full length is `full`.
  void note_shortened(Place place, Dim length, Dim full) {
    shortened_.push_back({std::move(place), length, full});
  }

  /// After an import of `graph`: finds the slices whose runs fail unless they have their full
  /// length. Returns whether it found any.
  bool learn_from(const Graph& graph);
  /// After an import that failed: lets all slices keep their full length. Returns the node of one
  /// that did not, if there is any.
  std::optional<std::string> keep_all_full();

 private:
  struct Shortened {
    Place place;
    Dim length;
    Dim full;
  };

  std::vector<Shortened> shortened_;
  std::set<Place> full_;
  bool are_all_full_ = false;
};

}  // namespace tfc
