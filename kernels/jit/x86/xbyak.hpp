// xbyak, with its containers drawing on the thread's MemoryScope. Include it only through this.
#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "support/memory.hpp"

// These classes differ from those of an application that has xbyak too, and so need other names.
#define Xbyak tfc_xbyak

// xbyak has a macro for the type of its hash tables, but none for that of its vectors. Its code
// finds this `std` before the global one.
namespace Xbyak::std {

using namespace ::std;  // NOLINT(google-build-using-namespace): all else stays the standard's

template <class T>
using vector = tfc::Vector<T>;
template <class T>
using unordered_set = ::std::unordered_set<T, hash<T>, equal_to<T>, tfc::Allocator<T>>;
template <class Key, class T>
using unordered_map =
    ::std::unordered_map<Key, T, hash<Key>, equal_to<Key>, tfc::Allocator<pair<const Key, T>>>;
template <class Key, class T>
using unordered_multimap =
    ::std::unordered_multimap<Key, T, hash<Key>, equal_to<Key>, tfc::Allocator<pair<const Key, T>>>;

}  // namespace Xbyak::std

#include <xbyak/xbyak.h>
