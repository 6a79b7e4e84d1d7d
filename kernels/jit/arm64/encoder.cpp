#include "kernels/jit/arm64/encoder.hpp"

#include "support/failure.hpp"

namespace tfc::jit::arm64 {

std::uint32_t encode(Form form, Registers registers, Int immediate) {
  constexpr Interval kNumbers{.end = 32};
  constexpr Int kShiftOfN = 5;
  const auto [d, n, m] = registers;
  const Field& field = form.row().immediate;
  require(kNumbers.contains(d) && kNumbers.contains(n) &&
              Interval{.end = field.m_limit}.contains(m) && field.takes(immediate),
          "a fault in tfc's assembler, at {}; please report it, and compile with -O0",
          form.row().name);
  // The fields do not overlap, so a sum joins them.
  return form.row().bits + static_cast<std::uint32_t>(d + (n << kShiftOfN) + (m << field.m_shift) +
                                                      field.bits_of(immediate / field.step));
}

}  // namespace tfc::jit::arm64
