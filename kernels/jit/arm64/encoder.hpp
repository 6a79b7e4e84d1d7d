// Turns the forms of forms.hpp and their operands into bits. No assembler for AArch64 is packaged
// for the toolchain, and the leaf needs few forms.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "kernels/jit/arm64/forms.hpp"
#include "support/memory.hpp"

namespace tfc::jit::arm64 {

inline constexpr Int kInstructionBytes = 4;

/// A row of the table. It is written as the row's name, and an unknown name does not compile.
class Form {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): so that code reads like assembly
  consteval Form(const char* name)
      : row_(&kForms.at(std::ranges::find(kForms, std::string_view(name), &FormRow::name) -
                        kForms.begin())) {}
  constexpr explicit Form(const FormRow& row) : row_(&row) {}

  const FormRow& row() const { return *row_; }
  bool takes(Int immediate) const { return row_->immediate.takes(immediate); }
  bool operator==(const Form&) const = default;

 private:
  const FormRow* row_;
};

/// The numbers of an instruction's registers. A load or a store has its base in n.
struct Registers {
  Int d = 0;
  Int n = 0;
  Int m = 0;
};

/// Fails if the form cannot hold an operand, which would be a fault of the caller's.
std::uint32_t encode(Form form, Registers registers, Int immediate = 0);

/// A sequence of instructions. A position counts instructions from its start.
class Encoder {
 public:
  void emit(Form form, Registers registers = {}, Int immediate = 0) {
    words_.push_back(encode(form, registers, immediate));
  }
  /// Puts another instruction in place of an earlier one.
  void replace(Int position, Form form, Registers registers, Int immediate) {
    words_[position] = encode(form, registers, immediate);
  }
  void remove_last() { words_.pop_back(); }
  void append_data(std::span<const std::uint32_t> words) { words_.append_range(words); }

  Int position() const { return std::ssize(words_); }
  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(words_)); }

 private:
  Vector<std::uint32_t> words_;
};

}  // namespace tfc::jit::arm64
