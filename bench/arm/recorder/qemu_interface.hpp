// What the recorder calls of qemu's interface for plugins, whose header qemu's package lacks.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tfc::qemu {

/// The version that qemu 10.2 has.
constexpr int kVersion = 5;
constexpr int kNoRegisters = 0;
constexpr int kLoadsAndStores = 3;

using PluginId = std::uint64_t;
/// Describes one load or store.
using Access = std::uint32_t;
struct Block;
struct Instruction;

using OnTranslation = void (*)(PluginId, Block*);
using OnExecution = void (*)(unsigned thread, void* data);
using OnAccess = void (*)(unsigned thread, Access, std::uint64_t address, void* data);
using OnSystemCall = void (*)(PluginId, unsigned thread, std::int64_t number, std::uint64_t,
                              std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t,
                              std::uint64_t, std::uint64_t, std::uint64_t);

extern "C" {
void qemu_plugin_register_vcpu_tb_trans_cb(PluginId, OnTranslation);
void qemu_plugin_register_vcpu_syscall_cb(PluginId, OnSystemCall);
void qemu_plugin_register_vcpu_tb_exec_cb(Block*, OnExecution, int registers, void* data);
void qemu_plugin_register_vcpu_mem_cb(Instruction*, OnAccess, int registers, int kinds, void* data);
std::uint64_t qemu_plugin_tb_vaddr(const Block*);
std::size_t qemu_plugin_tb_n_insns(const Block*);
Instruction* qemu_plugin_tb_get_insn(const Block*, std::size_t index);
std::size_t qemu_plugin_insn_data(const Instruction*, void* bytes, std::size_t count);
unsigned qemu_plugin_mem_size_shift(Access);
}

}  // namespace tfc::qemu
