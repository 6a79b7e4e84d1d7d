// What no step of the other tests asks of an assembler: very long code, and very far addresses.

#include "kernels/jit/generate/assembler.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstddef>

#include "kernels/machine/host.hpp"

namespace tfc::jit {
namespace {

struct Counting {
  Int turns = 0;
  std::byte* pointer = nullptr;
  float total = 0;
};

TEST(Assembler, BranchesOverMoreThanAMegabyte) {
  constexpr Int kAdditions = 270'000;
  const Code code = assemble({.isa = host_isa()}, 1, [](Assembler& a) {
    a.set(Vec(0), 0);
    a.set(Vec(1), 1);
    a.repeat(argument(offsetof(Counting, turns)), Ptr(0), [&] {
      for (Int i = 0; i < kAdditions; ++i) a.apply(Opcode::kAdd, Vec(0), {Vec(0), Vec(1)});
    });
    a.store(argument(offsetof(Counting, total)), Vec(0), 1, DType::F32, Vec(1));
  });
  for (const Int turns : {0, 2}) {
    Counting counting{.turns = turns, .total = -1};
    code.entry(&counting);
    EXPECT_EQ(counting.total, turns * kAdditions);
  }
}

TEST(Assembler, ReachesAnyOffsetOf32Bits) {
  for (const Int distance : {3, 255, 257, 4097, 65521, 1 << 20, (1 << 24) - 1, (1 << 30) + 5}) {
    for (const Int offset : {distance, -distance}) {
      const Code code = assemble({.isa = host_isa()}, 1, [&](Assembler& a) {
        const Address pointer = argument(offsetof(Counting, pointer));
        a.advance(pointer, -offset);
        a.load_ptr(Ptr(0), pointer);
        a.clear(Ptr(1));
        a.load(Vec(0), at(Ptr(0), offset), 1, DType::F32);
        a.advance(Ptr(1), Int{sizeof(float)});
        a.load(Vec(1), at(Ptr(0), Ptr(1)) + offset, 1, DType::F32);
        a.apply(Opcode::kSub, Vec(0), {Vec(0), Vec(1)});
        a.store(argument(offsetof(Counting, total)), Vec(0), 1, DType::F32, Vec(1));
      });
      std::array<float, 2> values = {5, 2};
      Counting counting{.pointer = as_operand(values.data())};
      code.entry(&counting);
      EXPECT_EQ(counting.total, 3) << offset;
    }
  }
}

}  // namespace
}  // namespace tfc::jit
