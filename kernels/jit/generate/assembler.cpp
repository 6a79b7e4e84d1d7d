// What all leaves share, such as the functions that one leaves out if its traits never ask for
// them.

#include "kernels/jit/generate/assembler.hpp"

#include "kernels/machine/host.hpp"
#include "support/failure.hpp"

namespace tfc::jit {
namespace {

[[noreturn]] void fail_as_missing(const Assembler& a) {
  fail("a fault in tfc's assembler for {}; please report it, and compile with -O0",
       name_of(a.target().isa));
}

}  // namespace

// NOLINTBEGIN(readability-named-parameter)
void Assembler::store_as_bfloat16(const Address&, Vec, Int, Vec) { fail_as_missing(*this); }
void Assembler::store_low_words(std::span<const Address>, std::span<const Vec>, Int, DType) {
  fail_as_missing(*this);
}
void Assembler::begin_quads(Vec) { fail_as_missing(*this); }
void Assembler::insert_bytes(Vec, Int, const Address&, Int, Vec, Vec) { fail_as_missing(*this); }
void Assembler::rotate_bytes(Vec, Vec, Int) { fail_as_missing(*this); }
void Assembler::load_bytes(Vec, const Address&, Int) { fail_as_missing(*this); }
void Assembler::interleave(Vec, Vec, Vec, Int, Int) { fail_as_missing(*this); }
// NOLINTEND(readability-named-parameter)

Code assemble(const Target& target, Int channels, const Closure<void(Assembler&)>& body) {
  if (target.isa.architecture != host_architecture()) return {};
  return assemble_natively(target, channels, body);
}

}  // namespace tfc::jit
