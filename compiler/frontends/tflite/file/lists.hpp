// A FlatBuffer's lists, any of which may be absent.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <ranges>

#include "support/integers.hpp"

namespace tfc::tflite {

template <class T>
Int length_of(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? Int{list->size()} : 0;
}

template <class Table>
auto tables_in(const flatbuffers::Vector<flatbuffers::Offset<Table>>* list) {
  return std::views::iota(Int{0}, length_of(list)) |
         std::views::transform([list](Int index) -> const Table& { return *list->Get(index); });
}

}  // namespace tfc::tflite
