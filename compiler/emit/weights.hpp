// The weights that a plan's entries and variants share, in the order in which its steps first need
// them. Each is stored once, in one layout. The loader repacks it for a reader that wants another.
#pragma once

#include <set>

#include "compiler/contract/options.hpp"
#include "compiler/ir/graph.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// What is handed to it by reference must stay where it is until `pack` has filled it in.
class WeightPool {
 public:
  /// From now on weights are stored in these dtypes, and widened at load, where that loses nothing.
  void store_narrow(const std::set<DType>& dtypes) { narrow_dtypes_.insert_range(dtypes); }

  /// Adds a step's constant, which wants the layout that `tensor` has.
  void place(const ConstantData& data, StoredTensor& tensor);
  /// The same for a constant whose step reads any layout that has no transforms.
  void place_anyhow(const ConstantData& data, StoredTensor& tensor);
  void place_initial_value(const ConstantData& data, Port& variable);

  /// Says in each tensor and variable where and how it is stored. Call this last, since each plain
  /// weight is freed once it is packed.
  Buffer pack(const CompileOptions& options);

 private:
  struct Reader {
    StoredTensor* tensor = nullptr;
    /// Nothing if any will do.
    std::optional<Layout> wanted;
  };

  /// Its type and its readers' layouts lack their leading dimensions of extent 1.
  struct Weight {
    Type type;
    ConstantData data;
    std::vector<Reader> readers;
    /// The offsets that are to point at it as a plain tensor. A weight has those or readers.
    std::vector<Int*> plain_offsets;
    Layout layout;
    Int offset = 0;

    Layout best_layout() const;
    void inform_readers() const;
    Int stored_bytes() const;
    void store(std::span<std::byte> room) const;
  };

  Weight& find_or_add(const Type& type, const ConstantData& data, bool is_plain);
  void add_reader(const ConstantData& data, StoredTensor& tensor, bool has_wish);

  std::vector<Weight> weights_;
  /// By the checksum of their plain data.
  std::multimap<std::uint64_t, Int> numbers_;
  std::set<DType> narrow_dtypes_;
};

}  // namespace tfc
