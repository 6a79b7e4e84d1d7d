// The ops on segments. Each walks through the entries once, in order.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/portable/arrays.hpp"

namespace tfc::portable {
namespace {

/// A matrix of entries of any dtype, which are only copied.
class Entries {
 public:
  explicit Entries(const Tensor& tensor)
      : count_(tensor.shape()[0]), bytes_(tensor.shape()[1] * size_of(tensor.type.dtype)) {}

  Int count() const { return count_; }
  void copy(std::byte* to, Int place, const std::byte* from, Int source) const {
    // Most entries are one id or one string, and a call would take longer than the copy.
    if (bytes_ == sizeof(Int)) {
      std::memcpy(to + place * bytes_, from + source * bytes_, sizeof(Int));
    } else {
      std::memcpy(to + place * bytes_, from + source * bytes_, bytes_);
    }
  }

 private:
  Int count_;
  Int bytes_;
};

/// Applies `count` values to as many totals. As in Scatter, a NaN is an extreme.
template <class T>
void apply_entry(Update update, T* __restrict totals, const T* __restrict values, Int count) {
  const auto each = [&](const auto& combine) {
    for (Int i = 0; i < count; ++i) totals[i] = combine(totals[i], values[i]);
  };
  switch (update) {
    case Update::Add: return each([](T a, T b) { return a + b; });
    case Update::Multiply: return each([](T a, T b) { return a * b; });
    case Update::Max: return each([](T a, T b) { return a > b || std::isnan(a) ? a : b; });
    case Update::Min: return each([](T a, T b) { return a < b || std::isnan(a) ? a : b; });
    case Update::Replace: return each([](T /*a*/, T b) { return b; });
  }
}

template <class Visitor>
Routine visit_updated_type(DType dtype, const Visitor& visitor) {
  if (dtype == DType::F32) return visitor(float{});
  return dtype == DType::F64 ? visitor(double{}) : visitor(Int{});
}

/// Whether a SegmentScatter's widths add up to the `count` of its result.
bool widths_add_up(const Arrays& arrays, Int count) {
  constexpr Int kWidths = 2;
  const Int rows = std::ssize(arrays.at<Int>(1));
  if (arrays.at<Int>(kWidths).size() != 1) {
    arrays.lengths(kWidths, count);
  } else if (rows == 0 || count % rows != 0 || arrays.at<Int>(kWidths)[0] != count / rows) {
    arrays.fault().report("the widths of its rows do not add up to {}", count);
  }
  return !arrays.fault().has_occurred();
}

/// `apply(arrays, place, entry)` applies an entry of the values to one of the result.
template <class Apply>
Routine scatter_within_segments(Tensors tensors, const Apply& apply) {
  constexpr Int kFill = 3;
  constexpr Int kPlaces = 4;
  const Int result = std::ssize(tensors) - 1;
  const Int count = tensors[result].shape()[0];
  const Int bytes = tensors[result].type.bytes();
  const auto body = [=, entries = tensors[0].shape()[0],
                     fill_bytes = tensors[kFill].type.bytes()](const Arrays& arrays) {
    if (!widths_add_up(arrays, count)) return;
    std::byte* const cells = arrays.address(result);
    std::memcpy(cells, arrays.address(kFill), fill_bytes);
    for (Int done = fill_bytes; done < bytes; done *= 2)
      std::memcpy(cells + done, cells, std::min(done, bytes - done));

    Int entry = 0;
    for (Int row = 0, first = 0; const Int length : arrays.lengths(1, entries)) {
      const Int width = arrays.broadcast<Int>(2, row++);
      for (Int own = 0; own < length; ++own, ++entry) {
        const Int place = result > kPlaces ? arrays.at<Int>(kPlaces)[entry] : own;
        if (place < 0) return arrays.fault().report("index {} is negative", place);
        if (place < width) apply(arrays, first + place, entry);
      }
      first += width;
    }
  };
  return routine_on_arrays(tensors, result, body);
}

template <class T>
Routine reduce_segments(Update update, Tensors tensors) {
  constexpr Int kIds = 3;
  const Int result = std::ssize(tensors) - 1;
  const Int rows = tensors[0].shape()[0];
  const Int width = tensors[0].shape()[1];
  const Int entries = result > kIds ? tensors[kIds].type.count() : rows;
  const auto body = [=](const Arrays& arrays) {
    std::ranges::fill(arrays.at<T>(result), arrays.at<T>(2)[0]);
    T* totals = arrays.at<T>(result).data();
    for (Int entry = 0; const Int length : arrays.lengths(1, entries)) {
      for (const Int end = entry + length; entry < end; ++entry) {
        const Int row = result > kIds ? arrays.at<Int>(kIds)[entry] : entry;
        if (row < 0 || row >= rows)
          return arrays.fault().report("index {} is not in [0, {})", row, rows);
        apply_entry(update, totals, &arrays.at<T>(0)[row * width], width);
      }
      totals += width;
    }
  };
  return routine_on_arrays(tensors, result, body);
}

}  // namespace

Routine prepare(const SegmentPlaces& /*op*/, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 1, [](const Arrays& arrays) {
    const std::span<Int> places = arrays.at<Int>(1);
    for (Int entry = 0; const Int length : arrays.lengths(0, std::ssize(places))) {
      for (Int place = 0; place < length; ++place) places[entry++] = place;
    }
  });
}

Routine prepare(const SegmentRepeat& /*op*/, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 2, [result = Entries(tensors[2])](const Arrays& arrays) {
    for (Int row = 0, entry = 0; const Int length : arrays.lengths(1, result.count())) {
      for (const Int end = entry + length; entry < end; ++entry)
        result.copy(arrays.address(2), entry, arrays.address(0), row);
      ++row;
    }
  });
}

Routine prepare(const SegmentGather& /*op*/, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 4, [values = Entries(tensors[0])](const Arrays& arrays) {
    const std::span<const Int> places = arrays.at<Int>(2);
    const std::span<const Int> lengths = arrays.lengths(1, values.count());
    const std::span<const Int> picks = arrays.lengths(3, std::ssize(places));
    if (arrays.fault().has_occurred()) return;
    for (Int row = 0, first = 0, entry = 0; row < std::ssize(lengths); first += lengths[row++]) {
      for (const Int end = entry + picks[row]; entry < end; ++entry) {
        if (places[entry] < 0 || places[entry] >= lengths[row])
          return arrays.fault().report("index {} is not in [0, {})", places[entry], lengths[row]);
        values.copy(arrays.address(4), entry, arrays.address(0), first + places[entry]);
      }
    }
  });
}

Routine prepare(const SegmentScatter& op, Tensors tensors, Int /*threads*/) {
  const Int result = std::ssize(tensors) - 1;
  if (op.update == Update::Replace) {
    return scatter_within_segments(
        tensors, [=, values = Entries(tensors[0])](const Arrays& arrays, Int place, Int entry) {
          values.copy(arrays.address(result), place, arrays.address(0), entry);
        });
  }
  return visit_updated_type(tensors[0].type.dtype, [&]<class T>(T) {
    return scatter_within_segments(tensors, [=, update = op.update, width = tensors[0].shape()[1]](
                                                const Arrays& arrays, Int place, Int entry) {
      apply_entry(update, &arrays.at<T>(result)[place * width], &arrays.at<T>(0)[entry * width],
                  width);
    });
  });
}

Routine prepare(const SegmentReduce& op, Tensors tensors, Int /*threads*/) {
  return visit_updated_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return reduce_segments<T>(op.update, tensors); });
}

}  // namespace tfc::portable
