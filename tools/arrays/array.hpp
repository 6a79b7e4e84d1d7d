// Tensors as the command handles them: from and to .npy files, random, or compared.
#pragma once

#include <random>

#include "schema/types.hpp"
#include "support/buffer.hpp"
#include "support/file.hpp"

namespace tfc {

/// Dense and row-major.
struct Array {
  Type type;
  Buffer data;

  explicit Array(const Type& of) : type(of), data(of.bytes()) {}
  /// The data may have room for more.
  Bytes bytes() const { return Bytes(data.bytes()).first(type.bytes()); }
  /// A complex element gives its real and then its imaginary part.
  std::vector<double> doubles() const;
};

/// A port's name, and the .npy file that a flag gives it.
struct NamedFile {
  std::string name;
  std::string path;
};

/// NumPy's file format, in either byte order and either element order.
Array read_npy(const std::string& path);
void write_npy(const std::string& path, const Array& array);

/// Floats from the standard normal distribution. Integers are 0 or 1, which any table can take.
Array random_array(const Type& type, std::mt19937& generator);

/// The largest difference as a share of the largest expected value, or of `floor` if that is more.
/// The error is infinite if integers, bools, NaNs or infinities differ.
double relative_error(const Array& actual, const Array& expected, double floor = 1e-3);

}  // namespace tfc
