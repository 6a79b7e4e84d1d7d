// A plugin for qemu that records the loops that a program runs between two markers, and their
// traffic through Neoverse N1's caches. Its arguments are output=FILE, and perhaps caches=on.
//
// A marker is a system call that Linux does not have. The first may give the address of a function,
// and each call of that begins a new section of the recording.

#include <atomic>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bench/arm/recorder/cache.hpp"
#include "bench/arm/recorder/loops.hpp"
#include "bench/arm/recorder/qemu_interface.hpp"

namespace tfc::recorder {
namespace {

constexpr std::int64_t kStartMarker = 0x7fc0;
constexpr std::int64_t kStopMarker = 0x7fc1;
constexpr unsigned kNoThread = ~0U;

struct Section {
  LoopCounts loops;
  std::int64_t l1_misses = 0;
  std::int64_t l2_misses = 0;
};

struct Recording {
  std::string output;
  bool has_caches = false;
  /// By address and instructions, since other code may be generated where some has been.
  std::map<std::pair<std::uint64_t, std::vector<std::uint32_t>>, Block> blocks;
  /// The one that is between the markers. No other touches the members below.
  std::atomic<unsigned> thread = kNoThread;
  std::atomic<std::size_t> instructions_of_other_threads = 0;
  std::uint64_t section_address = 0;
  std::vector<Section> sections;
  LoopFinder finder;
  Cache l1{std::size_t{64} << 10, 4};
  Cache l2{std::size_t{1} << 20, 8};
};

/// It is never destroyed, since the program's threads may outlast the plugin's destructors.
Recording* recording = nullptr;

void write_recording() {
  std::map<const Block*, std::size_t> numbers;
  nlohmann::json blocks = nlohmann::json::array();
  nlohmann::json sections = nlohmann::json::array();
  for (const Section& section : recording->sections) {
    nlohmann::json loops = nlohmann::json::array();
    for (const auto& [path, count] : section.loops) {
      std::vector<std::size_t> members;
      for (const Block* block : path) {
        const auto [entry, is_new] = numbers.try_emplace(block, numbers.size());
        if (is_new) blocks.push_back({{"address", block->address}, {"words", block->instructions}});
        members.push_back(entry->second);
      }
      loops.push_back({{"blocks", members}, {"count", count}});
    }
    sections.push_back({{"loops", loops},
                        {"l1_bytes", section.l1_misses * kLineBytes},
                        {"l2_bytes", section.l2_misses * kLineBytes}});
  }
  std::ofstream(recording->output) << nlohmann::json{
      {"blocks", blocks},
      {"sections", sections},
      {"instructions_of_other_threads", recording->instructions_of_other_threads.load()}};
}

void on_execution(unsigned thread, void* data) {
  Block& block = *static_cast<Block*>(data);
  const unsigned recorded = recording->thread;
  if (thread != recorded) {
    if (recorded != kNoThread)
      recording->instructions_of_other_threads += block.instructions.size();
    return;
  }
  if (block.address == recording->section_address) {
    recording->sections.back().loops = recording->finder.finish();
    recording->sections.emplace_back();
  }
  recording->finder.enter(block);
}

void on_access(unsigned thread, qemu::Access access, std::uint64_t address, void* /*data*/) {
  if (thread != recording->thread) return;
  const std::uint64_t end = address + (1U << qemu::qemu_plugin_mem_size_shift(access));
  for (std::uint64_t line = address / kLineBytes; line * kLineBytes < end; ++line) {
    if (recording->l1.touch(line)) continue;
    ++recording->sections.back().l1_misses;
    if (!recording->l2.touch(line)) ++recording->sections.back().l2_misses;
  }
}

/// qemu translates for one thread at a time.
void on_translation(qemu::PluginId /*plugin*/, qemu::Block* translated) {
  const std::uint64_t address = qemu::qemu_plugin_tb_vaddr(translated);
  std::vector<std::uint32_t> words(qemu::qemu_plugin_tb_n_insns(translated));
  for (std::size_t i = 0; i < words.size(); ++i) {
    qemu::Instruction* instruction = qemu::qemu_plugin_tb_get_insn(translated, i);
    qemu::qemu_plugin_insn_data(instruction, &words[i], sizeof words[i]);
    if (recording->has_caches) {
      qemu::qemu_plugin_register_vcpu_mem_cb(instruction, on_access, qemu::kNoRegisters,
                                             qemu::kLoadsAndStores, nullptr);
    }
  }
  Block& block = recording->blocks.try_emplace({address, words}, address, words).first->second;
  qemu::qemu_plugin_register_vcpu_tb_exec_cb(translated, on_execution, qemu::kNoRegisters, &block);
}

void on_system_call(qemu::PluginId /*plugin*/, unsigned thread, std::int64_t number,
                    std::uint64_t first_argument, std::uint64_t, std::uint64_t, std::uint64_t,
                    std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t) {
  if (number == kStartMarker) {
    recording->section_address = first_argument;
    recording->sections.emplace_back();
    recording->thread = thread;
  } else if (number == kStopMarker && thread == recording->thread) {
    recording->thread = kNoThread;
    recording->sections.back().loops = recording->finder.finish();
    write_recording();
  }
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] int qemu_plugin_version = qemu::kVersion;

[[gnu::visibility("default")]] int qemu_plugin_install(qemu::PluginId plugin, const void* /*info*/,
                                                       int count, char** arguments) {
  constexpr std::string_view kOutput = "output=";
  recording = new Recording;
  for (const std::string_view argument : std::span(arguments, count)) {
    if (argument.starts_with(kOutput)) {
      recording->output = argument.substr(kOutput.size());
    } else if (argument == "caches=on") {
      recording->has_caches = true;
    } else {
      return 1;
    }
  }
  qemu::qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
  qemu::qemu_plugin_register_vcpu_syscall_cb(plugin, on_system_call);
  return 0;
}
}

}  // namespace tfc::recorder
