// The reader of .npy files.

#include <algorithm>

#include "fuzz/dice.hpp"
#include "fuzz/target.hpp"
#include "support/failure.hpp"
#include "tools/arrays/array.hpp"

namespace tfc::fuzz {
namespace {

constexpr Int kMostDataBytes = 4096;

/// A file whose lengths agree with its header, however odd that is.
std::string file_like(Shape shape, Dice& dice) {
  if (dice.one_in(2)) shape.insert(shape.end(), dice.one_in(8) ? kMaxRank : 1, 1);
  if (!shape.empty()) dice.among(shape) = dice.integer(dice.among(shape));
  const Int element = dice.one_in(8) ? dice.integer(4) : Int{1} << dice.below(4);
  std::string extents;
  for (const Int extent : shape) extents += text("{}{}, ", extent, dice.one_in(8) ? "L" : "");
  constexpr std::string_view kByteOrders = "<>|=";
  constexpr std::string_view kKinds = "fiubcVOSU";
  std::string header =
      text("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': ({})}}\n", dice.among(kByteOrders),
           dice.among(kKinds), element, dice.one_in(2) ? "True" : "False", extents);
  if (dice.one_in(8)) {
    const Int at = dice.below(std::ssize(header));
    header.insert(at, dice.below(5000), header[at]);
  }
  if (dice.one_in(4)) header = mutated_bytes(header);

  const char version = static_cast<char>(1 + dice.below(3));
  const std::size_t length = header.size();
  return "\x93NUMPY" + std::string{version, 0} +
         std::string(reinterpret_cast<const char*>(&length), version == 1 ? 2 : 4) + header +
         std::string(std::clamp<Int>(product(shape) * element, 0, kMostDataBytes), 1);
}

std::optional<Array> read(Bytes file) {
  std::optional<Array> array;
  succeeds([&] { array = read_npy(write_temporary("array.npy", as_text(file))); });
  return array;
}

}  // namespace

void try_input(Bytes input) {
  const std::optional<Array> array = read(input);
  if (!array) return;
  const Type& type = array->type;
  expect((type.dtype == DType::String ? type.count() : type.bytes()) < std::ssize(input),
         "an array is no larger than its file");
}

std::string mutated_input(Bytes input, Dice& dice) {
  if (dice.one_in(2)) return mutated_bytes(as_text(input));
  const std::optional<Array> array = read(input);
  return file_like(array ? array->type.shape : Shape{}, dice);
}

}  // namespace tfc::fuzz
