// A file that is written to between its opening and the end of its reading.

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <functional>

#include "support/failure.hpp"
#include "support/file.hpp"

namespace tfc::test {
namespace {

/// What reading a file of four letters gives after `change`: those letters, or the refusal.
std::string read_after(const std::function<void(const std::string& path)>& change) {
  const std::string path = text("{}changing{}", testing::TempDir(), getpid());
  std::ofstream(path) << "abcd";
  // The clock of a file system is coarse, so the next write might get the same time.
  std::filesystem::last_write_time(path,
                                   std::filesystem::last_write_time(path) - std::chrono::hours(1));
  const InputFile file(path);
  change(path);
  std::filesystem::remove(path);
  try {
    return std::string(as_text(file.read(0, file.size()).bytes()));
  } catch (const Failure& failure) {
    return failure.what();
  }
}

TEST(ChangingFile, IsRefusedIfItIsOverwritten) {
  for (const char* content : {"", "AB", "ABCD", "ABCDEF"}) {
    const std::string outcome =
        read_after([&](const std::string& path) { std::ofstream(path) << content; });
    EXPECT_TRUE(outcome.contains("it changed while it was read")) << outcome;
  }
}

TEST(ChangingFile, IsReadWholeIfAnotherTakesItsName) {
  EXPECT_EQ(read_after([](const std::string& path) { write_text(path, "ABCDEF"); }), "abcd");
}

}  // namespace
}  // namespace tfc::test
