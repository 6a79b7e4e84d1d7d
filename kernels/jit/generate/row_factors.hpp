// Turns the integer sums of rounded rows into floats.
#pragma once

#include "kernels/jit/generate/assembler.hpp"

namespace tfc::jit {

/// Each pixel's factor lies `pitch` bytes after the last one's. Overwrites the last register.
inline void apply_row_factors(Assembler& a, const RegisterTile& tile, const Address& first,
                              Int pitch) {
  const Vec factor(a.registers() - 1);
  for (Int pixel = 0; pixel < tile.pixels; ++pixel) {
    a.broadcast(factor, first + pixel * pitch, DType::F32);
    for (Int vector = 0; vector < tile.vectors; ++vector) {
      const Vec sum = tile.sum(pixel, vector);
      a.apply(Opcode::kIntegerToFloat, sum, {.a = sum});
      a.apply(Opcode::kMul, sum, {sum, factor});
    }
  }
}

}  // namespace tfc::jit
