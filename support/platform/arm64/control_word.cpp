// The control word is FPCR. The flags have a register of their own, FPSR. There is no other unit:
// the C library computes on long doubles in software, under the same two registers.

#include "support/platform/control_word.hpp"

#include <cstring>
#include <utility>

namespace tfc {
namespace {

/// Many cores drain their pipeline to write it.
void change_control_word(ControlWord word) {
  if (word == current_control_word()) return;
  const std::uint64_t bits = std::to_underlying(word);
  asm volatile("msr fpcr, %0" : : "r"(bits) : "memory");
}

}  // namespace

const ControlWord kDefaultControlWord{0};
const ControlWord kKernelControlWord{1U << 24U};

ControlWord current_control_word() {
  std::uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return static_cast<ControlWord>(bits);
}

ControlWordScope::ControlWordScope(ControlWord word) : has_saved_more_(true) {
  std::uint64_t flags = 0;
  asm volatile("mrs %0, fpsr" : "=r"(flags) : : "memory");
  std::memcpy(saved_.data(), &flags, sizeof flags);
  change_control_word(word);
}

ControlWordScope::~ControlWordScope() {
  change_control_word(previous_);
  std::uint64_t flags = 0;
  std::memcpy(&flags, saved_.data(), sizeof flags);
  if (has_saved_more_) asm volatile("msr fpsr, %0" : : "r"(flags) : "memory");
}

}  // namespace tfc
