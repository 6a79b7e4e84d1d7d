// Vectors of the width that every CPU has, so that code which uses them needs no check of features.
#pragma once

#include <cstring>

#include "support/integers.hpp"

namespace tfc {

inline constexpr Int kBaseVectorBytes = 16;

template <class T>
struct BaseVectorOf {
  using Type [[gnu::vector_size(kBaseVectorBytes)]] = T;
};
template <class T>
using BaseVector = BaseVectorOf<T>::Type;

template <class T>
inline constexpr Int kBaseLanes = kBaseVectorBytes / Int{sizeof(T)};

template <class Value>
Value load_unaligned(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class Value>
void store_unaligned(void* to, const Value& value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace tfc
