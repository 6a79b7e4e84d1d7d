// The control word is MXCSR. The other unit is x87: the C library reads its rounding mode, and
// computes some functions on it.

#include "support/platform/control_word.hpp"

#include <xmmintrin.h>

#include <utility>

namespace tfc {

const ControlWord kDefaultControlWord{0x1F80};
const ControlWord kKernelControlWord{0x9FC0};

ControlWord current_control_word() { return ControlWord{_mm_getcsr()}; }

ControlWordScope::ControlWordScope(ControlWord word) {
  static constexpr std::uint16_t kDefaultX87Word = 0x037F;
  std::uint16_t x87_word = 0;
  asm volatile("fnstcw %0" : "=m"(x87_word));
  has_saved_more_ = x87_word != kDefaultX87Word;
  // The flags are saved too: one that we raised would trap once its exception is unmasked again.
  if (has_saved_more_) asm volatile("fnstenv %0\n\tfldcw %1" : "=m"(saved_) : "m"(kDefaultX87Word));
  _mm_setcsr(std::to_underlying(word));
}

ControlWordScope::~ControlWordScope() {
  _mm_setcsr(std::to_underlying(previous_));
  if (has_saved_more_) asm volatile("fldenv %0" : : "m"(saved_));
}

}  // namespace tfc
