// Eliminations on Eigen's rows. Its own decompositions would allocate in a run.

#include <Eigen/Core>
#include <cmath>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

using Matrix = Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

Matrix loaded(const Rows<double>& rows, const Call& call, Int item, Int height, double* room) {
  for (Int row = 0; row < height; ++row) {
    double* const place = room + row * rows.length();
    const double* values = rows.read(call, item * height + row, place);
    if (values != place) std::copy_n(values, rows.length(), place);
  }
  return {room, height, rows.length()};
}

/// Makes `a` upper triangular, with partial pivoting, and does the same to the rows of `b`. It
/// returns the determinant's sign, and gives up where that is 0.
double eliminate(Matrix& a, Matrix& b) {
  double sign = 1;
  for (Int column = 0; column < a.rows(); ++column) {
    const Int rest = a.rows() - column;
    Eigen::Index pivot = 0;
    if (a.col(column).tail(rest).cwiseAbs().maxCoeff(&pivot) == 0) return 0;
    if (pivot > 0) {
      a.row(column).swap(a.row(column + pivot));
      b.row(column).swap(b.row(column + pivot));
    }
    sign *= (pivot > 0) == (a(column, column) < 0) ? 1 : -1;
    for (Int row = column + 1; row < a.rows(); ++row) {
      const double factor = a(row, column) / a(column, column);
      a.row(row).tail(rest) -= factor * a.row(column).tail(rest);
      b.row(row) -= factor * b.row(column);
    }
  }
  return sign;
}

/// Solves a triangular system in place of `b`.
void substitute(const Matrix& a, Matrix& b, bool is_lower) {
  const auto nth = [&](Int index) { return is_lower ? index : a.rows() - 1 - index; };
  for (Int done = 0; done < a.rows(); ++done) {
    const Int row = nth(done);
    for (Int known = 0; known < done; ++known) b.row(row) -= a(row, nth(known)) * b.row(nth(known));
    b.row(row) /= a(row, row);
  }
}

void factorize(Matrix& a) {
  bool is_definite = true;
  for (Int row = 0; row < a.rows(); ++row) {
    for (Int column = 0; column <= row; ++column) {
      const double rest = a(row, column) - a.row(row).head(column).dot(a.row(column).head(column));
      is_definite &= column < row || rest > 0;
      a(row, column) = column < row ? rest / a(column, column) : std::sqrt(rest);
    }
  }
  if (!is_definite) a.setConstant(NAN);
  a.triangularView<Eigen::StrictlyUpper>().setZero();
}

}  // namespace

Routine prepare(const LinearAlgebra& op, Tensors tensors, Int threads) {
  const bool solves = tensors.size() == 3;
  const Rows<double> matrices(tensors, 0);
  const Rows<double> right_sides(tensors, solves ? 1 : 0);
  const Rows<double> results(tensors, solves ? 2 : 1);
  const Int size = tensors[0].shape()[1];
  const auto run = [=, kind = op.kind](const Call& call, Int item, const auto& buffers) {
    Matrix a = loaded(matrices, call, item, size, buffers[0]);
    Matrix b =
        solves ? loaded(right_sides, call, item, size, buffers[1]) : Matrix(buffers[0], size, 0);
    if (kind == Algebra::Determinant) {
      const double sign = eliminate(a, b);
      const std::array parts = {
          sign, sign == 0 ? -HUGE_VAL : a.diagonal().cwiseAbs().array().log().sum()};
      return results.write(call, item, parts.data());
    }
    if (kind == Algebra::Solve && eliminate(a, b) == 0)
      return call.fault->report("a matrix has no inverse");
    if (solves) {
      substitute(a, b, kind == Algebra::SolveLower);
    } else {
      factorize(a);
    }
    for (Int row = 0; row < size; ++row)
      results.write(call, item * size + row, (solves ? b : a).row(row).data());
  };
  return routine_of_items<double>(threads, tensors[0].shape()[0],
                                  std::array{size * size, solves ? size * right_sides.length() : 0},
                                  run);
}

}  // namespace tfc::portable
