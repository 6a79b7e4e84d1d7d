#include "fuzz/target.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <new>

#include "fuzz/dice.hpp"
#include "support/failure.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace tfc::fuzz {
namespace {

struct TemporaryFolder {
  std::filesystem::path path = std::filesystem::temp_directory_path() / text("tfc.{}", ::getpid());

  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

}  // namespace

std::string mutated_bytes(std::string_view bytes) {
  constexpr std::size_t kGrowth = 16;
  std::string result(bytes);
  result.resize(bytes.size() + kGrowth);
  result.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(result.data()), bytes.size(),
                                 result.size()));
  return result;
}

void expect(bool is_kept, std::string_view promise) {
  if (is_kept) return;
  std::cerr << "ERROR: broken promise: " << promise << '\n';
  std::abort();
}

bool succeeds(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Failure&) {
    return false;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

std::filesystem::path write_temporary(const std::filesystem::path& name, std::string_view content) {
  static const TemporaryFolder kFolder;
  std::filesystem::path path = kFolder.path / name;
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::remove(path);  // Truncating would make some file systems flush it.
  expect((std::ofstream(path, std::ios::binary) << content).good(), "the input can be written");
  return path;
}

}  // namespace tfc::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  tfc::fuzz::try_input({data, size});
  return 0;
}

extern "C" [[gnu::visibility("default")]] std::size_t LLVMFuzzerCustomMutator(char* data,
                                                                              std::size_t size,
                                                                              std::size_t room,
                                                                              unsigned seed) {
  tfc::fuzz::Dice dice(seed);
  return tfc::fuzz::mutated_input(tfc::fuzz::as_bytes({data, size}), dice).copy(data, room);
}
// NOLINTEND(readability-identifier-naming)

// An input may rightly ask for more memory than a fuzzer has. AddressSanitizer's own operator new
// would then abort instead of throwing, but its malloc can be told to fail.
void* operator new(std::size_t size) {
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

// A failed allocation is no finding, and larger ones would take most of the time. Protocol Buffers'
// own code does not tell the sanitizer how its containers grow.
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=32:detect_container_overflow=0:"
         "alloc_dealloc_mismatch=0:quarantine_size_mb=64:malloc_context_size=0:handle_abort=1";
}
