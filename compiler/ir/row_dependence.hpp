// How a value depends on the rows of a batch, and the rules for values that sum up all its rows.
#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"

namespace tfc::rows {

/// How a value depends on the rows of the batch.
struct RowDependence {
  enum class Kind : std::uint8_t {
    /// Neither on their data nor on their number.
    kShared,
    /// Index i along `axis` depends on row i / run % batch alone. Along a total, it depends on the
    /// row that has entry i / run % total.
    kApart,
    /// One integer, which is the sum of what each part of the batch would give.
    kTotal,
    /// The result of an op with a capacity, whose start has the rows' entries in turn.
    kPacked,
    /// The same for Find, and then that start alone. Its positions are among `run` flags.
    kFound,
    kPositions,
    /// Bools that are true for a batch only if they are for each part of it, as "all rows" is.
    kAll,
    /// Bools that are false for a batch only if they are for each part of it, as "any row" is.
    kAny,
    /// Integers that are the greatest, or the least, of what the parts would give.
    kGreatest,
    kLeast,
    kMixed
  };

  Kind kind = Kind::kShared;
  Int axis = 0;
  Dim run = 1;

  bool operator==(const RowDependence&) const = default;
};

inline constexpr RowDependence kShared;
inline constexpr RowDependence kAllRows{.kind = RowDependence::Kind::kAll};
inline constexpr RowDependence kAnyRow{.kind = RowDependence::Kind::kAny};
inline constexpr RowDependence kTotal{.kind = RowDependence::Kind::kTotal};
inline constexpr RowDependence kPacked{.kind = RowDependence::Kind::kPacked};
inline constexpr RowDependence kGreatest{.kind = RowDependence::Kind::kGreatest};
inline constexpr RowDependence kLeast{.kind = RowDependence::Kind::kLeast};
inline constexpr RowDependence kMixed{.kind = RowDependence::Kind::kMixed};

inline RowDependence apart(Int axis, Dim run) {
  return {.kind = RowDependence::Kind::kApart, .axis = axis, .run = run};
}

/// Whether it is a total, or has to do with packed entries.
bool is_of_packing(const RowDependence& rows);
/// Whether it is "all", "any" or an extreme of the rows.
bool is_summary(const RowDependence& rows);

/// The kind that an op gives which works across the rows. `dtype` is its operand's.
RowDependence across_rows(const Op& op, DType dtype, const SymbolicType& result);
/// For an op of which some operand is a summary.
RowDependence after_summary(const Op& op, DType dtype, const std::vector<RowDependence>& operands);

/// Whether a node's effect, a check or a measured size, is for each request what it would be alone.
/// A batch may fail where its requests would not, since a server then runs each of them again.
bool has_effect_by_row(const Node& node, const RowDependence& guard,
                       const RowDependence& first_operand);

}  // namespace tfc::rows
