#include "fuzz/tflite_mutation.hpp"

#include <cstring>

#include "compiler/frontends/tflite/file/lists.hpp"
#include "compiler/frontends/tflite/file/verifier.hpp"
#include "compiler/frontends/tflite/schema_generated.h"
#include "fuzz/target.hpp"

namespace tfc::fuzz {
namespace {

namespace stored = tflite::stored;
using tflite::length_of;
using tflite::tables_in;

bool is_sound_tflite(const std::string& file) {
  flatbuffers::Verifier verifier = tflite::verifier_of(as_bytes(file));
  return stored::VerifyModelBuffer(verifier);
}

/// A number in the file.
struct Spot {
  enum Kind : std::uint8_t { kInteger, kFloat, kOpCode, kPresence };

  Int offset = 0;
  Int bytes = 0;
  Kind kind = kInteger;
};

/// Chooses one part of a model at random, and lists the numbers in it.
class SpotFinder {
 public:
  SpotFinder(const std::string& file, Dice& dice) : file_(&file), dice_(&dice) {
    const stored::Model& model = *stored::GetModel(file.data());
    const stored::SubGraph* subgraph = any_of(model.subgraphs());
    switch (subgraph != nullptr ? dice.below(12) : 0) {
      case 0: add_signature(any_of(model.signature_defs())); break;
      case 1: add_code(any_of(model.operator_codes())); break;
      case 2:
      case 3: add_buffer(any_of(model.buffers())); break;
      case 4: add_subgraph(*subgraph); break;
      case 5:
      case 6:
      case 7: add_operator(any_of(subgraph->operators())); break;
      default: add_tensor(any_of(subgraph->tensors()));
    }
  }

  const std::vector<Spot>& spots() const { return spots_; }

 private:
  template <class Table>
  const Table* any_of(const flatbuffers::Vector<flatbuffers::Offset<Table>>* list) {
    return length_of(list) > 0 ? list->Get(dice_->below(length_of(list))) : nullptr;
  }

  void add(const void* address, Int bytes, Spot::Kind kind = Spot::kInteger) {
    const Int offset = static_cast<const char*>(address) - file_->data();
    if (offset >= 0 && offset + bytes <= std::ssize(*file_))
      spots_.push_back({offset, bytes, kind});
  }

  /// Its fields' types are not known here, so each is tried as several. Any may be left out.
  void add_fields(const void* any_table, Spot::Kind kind = Spot::kInteger) {
    if (any_table == nullptr) return;
    const auto* table = static_cast<const flatbuffers::Table*>(any_table);
    const std::uint8_t* slots = table->GetVTable();
    for (flatbuffers::voffset_t slot = flatbuffers::FieldIndexToOffset(0);
         slot + sizeof slot <= flatbuffers::ReadScalar<flatbuffers::voffset_t>(slots);
         slot += sizeof slot) {
      const std::uint8_t* field = table->GetAddressOf(slot);
      if (field == nullptr) continue;
      add(field, 1, kind);
      add(field, sizeof(std::int32_t), dice_->one_in(4) ? Spot::kFloat : kind);
      if (dice_->one_in(4)) add(slots + slot, sizeof slot, Spot::kPresence);
    }
  }

  /// Its length, and a few of its items.
  template <class T>
  void add_list(const flatbuffers::Vector<T>* list) {
    if (list == nullptr) return;
    add(list, sizeof(flatbuffers::uoffset_t));
    for (Int count = 0; count < std::min<Int>(length_of(list), 6); ++count) {
      add(list->Data() + dice_->below(length_of(list)) * sizeof(T), sizeof(T),
          std::is_floating_point_v<T> ? Spot::kFloat : Spot::kInteger);
    }
  }

  /// Constants and custom options hold numbers of any width.
  void add_bytes(const flatbuffers::Vector<std::uint8_t>* bytes) {
    add_list(bytes);
    for (Int count = 0; count < std::min<Int>(length_of(bytes) / 4, 12); ++count) {
      add(bytes->Data() + dice_->below(length_of(bytes) / 4) * 4, 4,
          dice_->one_in(4) ? Spot::kFloat : Spot::kInteger);
    }
  }

  void add_signature(const stored::SignatureDef* signature) {
    if (signature == nullptr) return;
    add_fields(signature);
    for (const auto* ports : {signature->inputs(), signature->outputs()}) {
      add_list(ports);
      add_fields(any_of(ports));
    }
  }

  void add_code(const stored::OperatorCode* code) {
    if (code == nullptr) return;
    add_fields(code, Spot::kOpCode);
    add_list<char>(code->custom_code());
  }

  void add_buffer(const stored::Buffer* buffer) {
    if (buffer == nullptr) return;
    add_fields(buffer);
    add_bytes(buffer->data());
  }

  void add_subgraph(const stored::SubGraph& subgraph) {
    add_list(subgraph.inputs());
    add_list(subgraph.outputs());
    add_list(subgraph.operators());
  }

  void add_operator(const stored::Operator* op) {
    if (op == nullptr) return;
    if (dice_->one_in(4)) add_fields(op);
    for (const auto* tensors : {op->inputs(), op->outputs(), op->intermediates()})
      add_list(tensors);
    add_bytes(op->custom_options());
    add_fields(op->builtin_options());
    if (op->builtin_options_2() == nullptr) return;
    add_fields(op->builtin_options_2());
    // StableHLO's lists of axes follow their table.
    for (Int word = 0; word < 40; ++word)
      add(reinterpret_cast<const char*>(op->builtin_options_2()) + 4 * word, 4);
  }

  void add_sparsity(const stored::SparsityParameters& sparsity) {
    add_list(sparsity.traversal_order());
    add_list(sparsity.block_map());
    add_list(sparsity.dim_metadata());
    for (const stored::DimensionMetadata& level : tables_in(sparsity.dim_metadata())) {
      add_fields(&level);
      if (const auto* segments = level.array_segments_as_Int32Vector())
        add_list(segments->values());
      if (const auto* indices = level.array_indices_as_Uint16Vector()) add_list(indices->values());
    }
  }

  void add_tensor(const stored::Tensor* tensor) {
    if (tensor == nullptr) return;
    if (dice_->one_in(2)) add_fields(tensor);
    add_list(tensor->shape());
    add_list(tensor->shape_signature());
    if (tensor->sparsity() != nullptr) add_sparsity(*tensor->sparsity());
    if (const stored::QuantizationParameters* quantization = tensor->quantization()) {
      if (dice_->one_in(2)) add_fields(quantization);
      add_list(quantization->scale());
      add_list(quantization->zero_point());
      add_fields(quantization->details_as_BlockwiseQuantization());
    }
  }

  const std::string* file_;
  Dice* dice_;
  std::vector<Spot> spots_;
};

void change_spot(std::string& file, Spot spot, Dice& dice) {
  constexpr Int kOpCodes = 212;
  Int number = 0;
  std::memcpy(&number, &file[spot.offset], spot.bytes);
  switch (spot.kind) {
    case Spot::kInteger: number = dice.integer(static_cast<std::int32_t>(number)); break;
    case Spot::kFloat:
      number = std::bit_cast<std::uint32_t>(static_cast<float>(dice.real()));
      break;
    case Spot::kOpCode: number = dice.below(kOpCodes); break;
    case Spot::kPresence: number = 0; break;
  }
  std::memcpy(&file[spot.offset], &number, spot.bytes);
}

}  // namespace

std::optional<std::string> mutated_tflite(std::string_view original, Dice& dice) {
  constexpr Int kAttempts = 50;
  std::string file(original);
  if (!is_sound_tflite(file)) return std::nullopt;
  Int changes = dice.one_in(3) ? 2 + dice.below(3) : 1;
  for (Int attempt = 0; attempt < kAttempts && changes > 0; ++attempt) {
    const SpotFinder finder(file, dice);
    if (finder.spots().empty()) continue;
    std::string changed = file;
    change_spot(changed, dice.among(finder.spots()), dice);
    if (changed == file || !is_sound_tflite(changed)) continue;
    file = std::move(changed);
    --changes;
  }
  return file;
}

}  // namespace tfc::fuzz
