#include "kernels/weights/transforms.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <map>
#include <numeric>

#include "kernels/copy/copier.hpp"
#include "kernels/machine/vectors.hpp"

namespace tfc {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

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

/// By dimension, the one matrix that undoes the transform of `from` and applies that of `to`.
std::map<Int, Matrix> matrices_between(const Layout& from, const Layout& to) {
  std::map<Int, Matrix> matrices;
  for (const Transform& undo : from.transforms) matrices[undo.dim] = left_inverse(matrix_of(undo));
  for (const Transform& apply : to.transforms) {
    const auto [found, is_new] = matrices.try_emplace(apply.dim, matrix_of(apply));
    if (!is_new) found->second = matrix_of(apply).lazyProduct(found->second).eval();
  }
  return matrices;
}

/// Each row of `to` gets the rows of `from` times a row of the matrix. Rows have `length` values.
void multiply_rows(const Matrix& matrix, const double* from, double* to, Int length) {
  using Doubles = BaseVector<double>;
  constexpr Int kVectors = 8;
  constexpr Int kLanes = kBaseLanes<double>;
  for (Int row = 0; row < matrix.rows(); ++row, to += length) {
    const std::span factors(&matrix(row, 0), matrix.cols());
    Int done = 0;
    for (; done + kVectors * kLanes <= length; done += kVectors * kLanes) {
      std::array<Doubles, kVectors> sums{};
      for (const double* values = from + done; const double factor : factors) {
        if (factor != 0) {
#pragma GCC unroll kVectors
          for (Int i = 0; i < kVectors; ++i)
            sums[i] += factor * load_unaligned<Doubles>(values + i * kLanes);
        }
        values += length;
      }
#pragma GCC unroll kVectors
      for (Int i = 0; i < kVectors; ++i) store_unaligned(to + done + i * kLanes, sums[i]);
    }
    for (; done < length; ++done) {
      double sum = 0;
      for (Int column = 0; column < matrix.cols(); ++column)
        sum += factors[column] != 0 ? factors[column] * from[column * length + done] : 0;
      to[done] = sum;
    }
  }
}

/// Converts in runs of a fixed length, which the compiler makes vectors of.
template <class To, class From>
void convert_values(const From* from, Int count, To* to) {
  constexpr Int kRun = 16;
  Int done = 0;
  for (; done + kRun <= count; done += kRun) {
    const From* __restrict source = from + done;
    To* __restrict result = to + done;
#pragma GCC unroll kRun
    for (Int i = 0; i < kRun; ++i) result[i] = static_cast<To>(source[i]);
  }
  for (; done < count; ++done) to[done] = static_cast<To>(from[done]);
}

/// Takes a weight through its matrices in pieces that stay in the caches. A piece has the whole of
/// each transformed dimension, and whole blocks of both layouts in the others.
template <class From, class To>
class PieceTransformer {
 public:
  PieceTransformer(const Shape& shape, const Layout& from, const Layout& to)
      : shape_(shape),
        from_(&from),
        to_(&to),
        matrices_(matrices_between(from, to)),
        piece_(shape) {
    // The values of a piece for each tap, and those of them along the last dimension.
    constexpr Int kValues = 512;
    constexpr Int kRowValues = 64;
    Int values = 1;
    for (Int dim = std::ssize(shape) - 1; dim >= 0; --dim) {
      if (matrices_.contains(dim)) continue;
      const Int wanted = values == 1 ? kRowValues : std::max<Int>(kValues / values, 1);
      const Int blocks = std::lcm(from.block_of(dim), to.block_of(dim));
      piece_[dim] = std::min(shape[dim], round_up(wanted, blocks));
      values *= piece_[dim];
    }
    for (const auto& [dim, matrix] : matrices_) values *= std::max(matrix.rows(), matrix.cols());
    stored_.resize(values);
    packed_.resize(values);
    for (std::vector<double>& buffer : buffers_) buffer.resize(values);
  }

  void run(const std::byte* data, std::byte* result) {
    Shape extents = piece_;
    run_from(0, extents, data, result);
  }

 private:
  struct Copiers {
    Copier in;
    Copier out;
  };

  void run_from(Int dim, Shape& extents, const std::byte* data, std::byte* result) {
    if (dim == std::ssize(shape_)) return run_piece(extents, data, result);
    for (Int first = 0; first < shape_[dim]; first += piece_[dim]) {
      extents[dim] = std::min(piece_[dim], shape_[dim] - first);
      run_from(dim + 1, extents, data + from_->offset(dim, first) * Int{sizeof(From)},
               result + to_->offset(dim, first) * Int{sizeof(To)});
    }
  }

  void run_piece(const Shape& extents, const std::byte* data, std::byte* result) {
    const Copiers& copiers = copiers_for(extents);
    Shape shape = stored_shape(extents, *from_);
    copiers.in.run(reinterpret_cast<std::byte*>(stored_.data()), data);
    convert_values(stored_.data(), product(shape), buffers_[0].data());
    for (const auto& [dim, matrix] : matrices_) {
      const Int length = product(std::span(shape).subspan(dim + 1));
      for (Int slab = 0; slab < product(std::span(shape).first(dim)); ++slab) {
        multiply_rows(matrix, buffers_[0].data() + slab * matrix.cols() * length,
                      buffers_[1].data() + slab * matrix.rows() * length, length);
      }
      shape[dim] = matrix.rows();
      std::swap(buffers_[0], buffers_[1]);
    }
    convert_values(buffers_[0].data(), product(shape), packed_.data());
    copiers.out.run(result, reinterpret_cast<const std::byte*>(packed_.data()));
  }

  const Copiers& copiers_for(const Shape& extents) {
    if (const auto found = copiers_.find(extents); found != copiers_.end()) return found->second;
    const Shape in = stored_shape(extents, *from_);
    const Shape out = stored_shape(extents, *to_);
    Copiers made{.in = {in, sizeof(From), {.layout = plain_layout(in)}, {.layout = *from_}},
                 .out = {out, sizeof(To), {.layout = *to_}, {.layout = plain_layout(out)}}};
    return copiers_.emplace(extents, std::move(made)).first->second;
  }

  Shape shape_;
  const Layout* from_;
  const Layout* to_;
  std::map<Int, Matrix> matrices_;
  Shape piece_;
  /// By the extents of a piece, which are less at the weight's ends.
  std::map<Shape, Copiers> copiers_;
  std::vector<From> stored_;
  std::array<std::vector<double>, 2> buffers_;
  std::vector<To> packed_;
};

}  // namespace

void change_transforms(const Type& type, const std::byte* data, const Layout& from,
                       const Layout& to, DType dtype, std::byte* result) {
  if (type.count() == 0) return;
  if (dtype == DType::I16)
    return PieceTransformer<std::int8_t, std::int16_t>(type.shape, from, to).run(data, result);
  PieceTransformer<float, float>(type.shape, from, to).run(data, result);
}

}  // namespace tfc
