// The copy engine behind reorders, slices, pads, concats and the packing of weights.
#pragma once

#include <cstddef>

#include "kernels/loops.hpp"

namespace tfc {

class Copier {
 public:
  /// Copies the elements of `shape`, each of `element_bytes`, along two walks.
  Copier(const Shape& shape, Int element_bytes, const Walk& to, const Walk& from);

  /// Does one thread's share. Elements that already lie in their place are left alone.
  void run(std::byte* to, const std::byte* from, Int thread = 0, Int threads = 1) const;

 private:
  std::vector<Sheet> sheets_;
  Int element_bytes_;
};

/// Copiers that, from a single zero, fill the padding of a tensor's last blocks.
std::vector<Copier> padding_fillers(const Type& type, const Layout& layout);

}  // namespace tfc
