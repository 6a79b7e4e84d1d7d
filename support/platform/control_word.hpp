// The floating-point settings under which tfc works, whatever those of the application are.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tfc {

/// The bits of the CPU's register for the rounding, the traps and the denormals of vector code.
enum class ControlWord : std::uint32_t {};  // NOLINT(performance-enum-size)

/// Round to nearest, no traps, and denormals kept. The compiler packs weights under it.
extern const ControlWord kDefaultControlWord;
/// The same with denormals as zero, as in TensorFlow's threads: they cost up to twenty times the
/// time.
extern const ControlWord kKernelControlWord;

ControlWord current_control_word();

/// While it lives, this thread has another control word, and any other floating-point unit that the
/// C library uses has its default settings. The thread then gets back its settings and its flags.
class ControlWordScope {
 public:
  explicit ControlWordScope(ControlWord word);
  ~ControlWordScope();
  ControlWordScope(const ControlWordScope&) = delete;
  ControlWordScope& operator=(const ControlWordScope&) = delete;

 private:
  ControlWord previous_ = current_control_word();
  /// Whatever else the architecture must put back.
  bool has_saved_more_ = false;
  std::array<std::byte, 28> saved_{};
};

}  // namespace tfc
