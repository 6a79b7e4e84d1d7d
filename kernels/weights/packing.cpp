#include "kernels/weights/packing.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "kernels/copy/copier.hpp"
#include "kernels/portable/conversion.hpp"
#include "kernels/weights/narrow_weights.hpp"

namespace tfc {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

void rearrange(const Type& type, const std::byte* data, const Layout& from, const Layout& to,
               std::span<std::byte> result) {
  if (std::ssize(result) != type.bytes()) std::ranges::fill(result, std::byte{0});
  Copier(type.shape, size_of(type.dtype), {.layout = to}, {.layout = from})
      .run(result.data(), data);
}

/// A plain tensor, which is float32 while it is transformed.
struct Weight {
  Type type;
  Buffer data;

  /// Multiplies dimension `dim` by `matrix`, rounding once.
  void transform(Int dim, const Matrix& matrix) {
    constexpr Int kChunk = 512;
    const Int outer = product(std::span(type.shape).first(dim));
    const Int inner = product(std::span(type.shape).subspan(dim + 1));
    type.shape[dim] = matrix.rows();
    Buffer result(type.bytes());
    for (Int slab = 0; slab < outer; ++slab) {
      const float* from = data.as<float>().data() + slab * matrix.cols() * inner;
      float* to = result.as<float>().data() + slab * matrix.rows() * inner;
      for (Int first = 0; first < inner; first += kChunk) {
        const Int count = std::min(kChunk, inner - first);
        for (Int row = 0; row < matrix.rows(); ++row) {
          std::array<double, kChunk> sums{};
          for (Int column = 0; column < matrix.cols(); ++column) {
            const double factor = matrix(row, column);
            const float* values = from + column * inner + first;
            for (Int i = 0; i < count; ++i) sums[i] += factor * values[i];
          }
          std::copy_n(sums.begin(), count, to + row * inner + first);
        }
      }
    }
    data = std::move(result);
  }

  void convert_to(DType dtype) {
    type.dtype = dtype;
    Buffer result(type.bytes());
    portable::Converter<float>(dtype).store(result.data(), 0, 1, type.count(),
                                            data.as<float>().data());
    data = std::move(result);
  }
};

Matrix matrix_of(const Transform& transform) {
  return Matrix::Map(transform.matrix.data(), transform.rows,
                     std::ssize(transform.matrix) / transform.rows);
}

Matrix left_inverse(const Matrix& matrix) {
  const Matrix gram = matrix.transpose().lazyProduct(matrix);
  Matrix inverse(matrix.cols(), matrix.rows());
  const Eigen::LDLT<Matrix> factors(gram);
  for (Int row = 0; row < matrix.rows(); ++row) {
    inverse.col(row) = factors.solve(Eigen::VectorXd(matrix.row(row).transpose()));
  }
  return inverse;
}

}  // namespace

Int packed_bytes(const Type& type, const Layout& layout) {
  return span_of(type.shape, layout) *
         size_of(grows_when_packed(type, layout) ? DType::I16 : type.dtype);
}

void repack(const Type& type, const std::byte* data, const Layout& from, const Layout& to,
            std::span<std::byte> result) {
  Weight weight{.type = Type{type.dtype, stored_shape(type.shape, from)}};
  if (from.transforms == to.transforms) return rearrange(weight.type, data, from, to, result);

  weight.data = Buffer(weight.type.bytes());
  rearrange(weight.type, data, from, plain_layout(weight.type.shape), weight.data.bytes());
  const bool grows = grows_when_packed(type, to);
  // Floats hold the small integers of its transforms exactly.
  if (grows) weight = {Type{DType::F32, type.shape}, widened(type, weight.data.data())};
  for (const Transform& undo : from.transforms)
    weight.transform(undo.dim, left_inverse(matrix_of(undo)));
  for (const Transform& apply : to.transforms) weight.transform(apply.dim, matrix_of(apply));
  if (grows) weight.convert_to(DType::I16);
  rearrange(weight.type, weight.data.data(), plain_layout(weight.type.shape), to, result);
}

}  // namespace tfc
