// The copy engine behind reorders, slices, pads, concats and the packing of weights.
#pragma once

#include <cstddef>

#include "kernels/copy/loops.hpp"
#include "kernels/copy/rectangles.hpp"

namespace tfc {

class Copier {
 public:
  /// Copies the elements of `shape`, each of `element_bytes`, along two walks.
  Copier(const Shape& shape, Int element_bytes, const Walk& to, const Walk& from);

  /// A gather: each element is read further on by the entry that `shifts` meets in a table.
  Copier(const Shape& shape, Int element_bytes, const Walk& to, const Walk& from,
         const Walk& shifts);

  /// Does one thread's share. Elements that already lie in their place are left alone, and no
  /// others may overlap. A gather's `shifts` are in bytes.
  void run(std::byte* to, const std::byte* from, Int thread = 0, Int threads = 1,
           const Int* shifts = nullptr) const;

 private:
  /// A nest of loops, of which two are cut into rectangles that stay in the cache.
  class Nest {
   public:
    Nest(const LoopNest& nest, Int element_bytes, bool is_shifted);
    void run(std::byte* to, const std::byte* from, const Int* shifts, Int thread,
             Int threads) const;

   private:
    void choose_rectangle(bool is_shifted);
    void cut_into_rectangles();

    /// The loops from one rectangle to the next, the outermost first.
    Vector<CopyLoop> loops_;
    Offsets start_;
    /// Which of the loops are cut, and their steps before that.
    Int row_level_ = 0;
    Int column_level_ = 0;
    Int all_rows_ = 1;
    Int all_columns_ = 1;
    Rectangle rectangle_;
    Int rectangles_ = 1;
    RectangleCopy copy_ = nullptr;
    bool steps_alike_ = false;
  };

  Vector<Nest> nests_;
};

/// Copiers that, from a single zero, fill the padding of a tensor's last blocks.
Vector<Copier> padding_fillers(const Type& type, const Layout& layout);
void fill_with_zeros(std::span<const Copier> fillers, std::byte* data);

}  // namespace tfc
