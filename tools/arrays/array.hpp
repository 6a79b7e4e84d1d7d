// Tensors as the command handles them: from and to .npy files, random, or compared.
#pragma once

#include <random>

#include "schema/types.hpp"
#include "support/buffer.hpp"
#include "support/file.hpp"
#include "tools/arrays/interned_string.hpp"

namespace tfc {

/// Dense and row-major.
struct Array {
  Type type;
  Buffer data;

  /// Strings start empty, and numbers as anything.
  explicit Array(const Type& of);
  /// For an output: strings too start as anything, so that unused room is never touched.
  static Array room_for(const Type& type) { return {type, Buffer(type.bytes())}; }
  /// The data may have room for more.
  Bytes bytes() const { return Bytes(data.bytes()).first(type.bytes()); }
  /// A complex element gives its real and then its imaginary part.
  std::vector<double> doubles() const;
  /// The elements of an array of strings.
  std::span<InternedString> strings() const {
    return data.as<InternedString>().first(type.count());
  }

 private:
  Array(Type of, Buffer room) : type(std::move(of)), data(std::move(room)) {}
};

Array copy_of(const Array& array);

/// A port's name, and the .npy file that a flag gives it.
struct NamedFile {
  std::string name;
  std::string path;
};

/// NumPy's file format, in either byte order and either element order. Its dtype S holds strings,
/// and so does U, which is read as UTF-8. Neither can hold the zeros at a string's end, so
/// records of 'bytes' of dtype S and a 'size' of int64 are read as strings too.
Array read_npy(const std::string& path);
void write_npy(const std::string& path, const Array& array);

/// Floats from the standard normal distribution. Integers are 0 or 1, which any table can take.
/// Strings are empty, since no other is both a valid text and a valid example.
Array random_array(const Type& type, std::mt19937& generator);

/// The largest difference as a share of the largest expected value, or of `floor` if that is more.
/// The error is infinite if integers, bools, strings, NaNs or infinities differ.
double relative_error(const Array& actual, const Array& expected, double floor = 1e-3);

}  // namespace tfc
