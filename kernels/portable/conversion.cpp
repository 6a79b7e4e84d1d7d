#include "kernels/portable/conversion.hpp"

#include <algorithm>
#include <limits>

namespace tfc::portable {
namespace {

/// static_cast, with x86's result where a float is out of an integer's range and C++ has none.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    constexpr bool kFitsInt32 = sizeof(To) < 4 || std::is_same_v<To, std::int32_t>;
    using Wide = std::conditional_t<kFitsInt32, std::int32_t, std::int64_t>;
    constexpr auto kLowest = static_cast<double>(std::numeric_limits<Wide>::min());
    const auto real = static_cast<double>(value);
    if (std::is_same_v<To, std::uint64_t> && real >= 0 && real < -2 * kLowest) {
      return static_cast<To>(real);
    }
    return static_cast<To>(static_cast<Wide>(real >= kLowest && real < -kLowest ? real : kLowest));
  } else {
    return static_cast<To>(value);
  }
}

/// Whether a dtype is worth a loop of its own for neighbouring elements, which is vectorized.
template <class Stored>
constexpr bool kIsCommon = sizeof(Stored) >= 4 || std::is_same_v<Stored, std::uint8_t>;

}  // namespace

template <class T>
Converter<T>::Converter(DType dtype)
    : dtype_(dtype),
      is_native_(
          visit_dtype(dtype, []<class Stored>(Stored) { return std::is_same_v<Stored, T>; })) {}

template <class T>
void Converter<T>::load(const std::byte* data, Int offset, Int stride, Int count, T* values) const {
  visit_dtype(dtype_, [&]<class Stored>(Stored) {
    const Stored* from = reinterpret_cast<const Stored*>(data) + offset;
    if (stride == 0 && count > 0) {
      std::fill_n(values, count, convert<T>(*from));
    } else if (kIsCommon<Stored> && stride == 1) {
      for (Int i = 0; i < count; ++i) values[i] = convert<T>(from[i]);
    } else {
      for (Int i = 0; i < count; ++i) values[i] = convert<T>(from[i * stride]);
    }
  });
  if (dtype_ != DType::Bool) return;
  for (Int i = 0; i < count; ++i) values[i] = static_cast<T>(values[i] != 0);
}

template <class T>
void Converter<T>::store(std::byte* data, Int offset, Int stride, Int count,
                         const T* values) const {
  if (dtype_ == DType::Bool) {
    for (Int i = 0; i < count; ++i)
      data[offset + i * stride] = static_cast<std::byte>(values[i] != 0);
    return;
  }
  visit_dtype(dtype_, [&]<class Stored>(Stored) {
    Stored* to = reinterpret_cast<Stored*>(data) + offset;
    if (kIsCommon<Stored> && stride == 1) {
      for (Int i = 0; i < count; ++i) to[i] = convert<Stored>(values[i]);
    } else {
      for (Int i = 0; i < count; ++i) to[i * stride] = convert<Stored>(values[i]);
    }
  });
}

template class Converter<float>;
template class Converter<double>;
template class Converter<std::int64_t>;
template class Converter<std::uint64_t>;

}  // namespace tfc::portable
