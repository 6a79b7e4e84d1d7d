#include "kernels/contract/routine_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

#include "kernels/machine/host.hpp"
#include "support/memory.hpp"
#include "support/platform/cpu.hpp"
#include "support/platform/pages.hpp"

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

namespace tfc {
namespace {

/// A free object holds its own tags.
constexpr Int kObjectUnitBytes = BlockAllocator::kTagBytes;
/// Code cannot be written to, so its tags lie apart. A large unit keeps them few.
constexpr Int kCodeUnitBytes = 256;

constexpr int kWritable = PROT_READ | PROT_WRITE;
constexpr int kExecutable = PROT_READ | PROT_EXEC;

#if __has_feature(address_sanitizer)
constexpr Int kRedZoneBytes = kObjectUnitBytes;
void poison_memory(const void* start, Int bytes) { __asan_poison_memory_region(start, bytes); }
void unpoison_memory(const void* start, Int bytes) { __asan_unpoison_memory_region(start, bytes); }
#else
constexpr Int kRedZoneBytes = 0;
void poison_memory(const void* /*start*/, Int /*bytes*/) {}
void unpoison_memory(const void* /*start*/, Int /*bytes*/) {}
#endif

Int units_of_object(std::size_t bytes) {
  return ceil_div(std::max<Int>(static_cast<Int>(bytes), 1) + kRedZoneBytes, kObjectUnitBytes);
}

Int page_below(Int offset) { return offset - offset % static_cast<Int>(page_bytes()); }

/// The bookkeeping takes 1/16 + 1/128 + 1/2048 of the capacity, which is less than 1/14.
Int capacity_within(Int bytes) {
  return page_below(std::min(bytes / 15 * 14, BlockAllocator::kMostUnits * kObjectUnitBytes));
}

Int code_tags_offset(Int capacity) {
  return capacity + BlockAllocator::bitmap_bytes(capacity / kObjectUnitBytes);
}

Int code_bitmap_offset(Int capacity) {
  return code_tags_offset(capacity) + capacity / kCodeUnitBytes * BlockAllocator::kTagBytes;
}

/// `pages` must start at the start of a page.
void protect(std::span<std::byte> pages, int access) {
  if (mprotect(pages.data(), pages.size(), access) == 0) return;
  require_executable_memory();
  throw std::bad_alloc();
}

std::shared_ptr<void> copy_in_own_pages(std::span<const std::byte> code) {
  const auto pages = make_shared_object<AnonymousPages>(std::ssize(code));
  std::ranges::copy(code, pages->data());
  protect(pages->bytes(), kExecutable);
  flush_instruction_cache(pages->bytes());
  return {pages, pages->data()};
}

thread_local SharedCodeScope* shared_code = nullptr;

}  // namespace

RoutineMemory::RoutineMemory(Int bytes, bool code_stays_writable, std::function<bool()> make_room)
    : pages_(bytes),
      capacity_(capacity_within(pages_.size())),
      code_pages_(capacity_),
      // Where the system forbids that, only a plan that generates no code has loaded.
      code_stays_writable_(code_stays_writable &&
                           mprotect(pages_.data(), capacity_, kWritable | kExecutable) == 0),
      make_room_(std::move(make_room)),
      objects_(pages_.data(), pages_.data() + capacity_),
      code_(pages_.data() + code_tags_offset(capacity_),
            pages_.data() + code_bitmap_offset(capacity_)) {
  poison_memory(pages_.data(), capacity_);
}

RoutineMemory::~RoutineMemory() { unpoison_memory(pages_.data(), capacity_); }

Int RoutineMemory::used_bytes() const {
  return (objects_.used_units() - spare_units_) * kObjectUnitBytes +
         code_.used_units() * kCodeUnitBytes + heap_bytes_;
}

std::optional<Int> RoutineMemory::allocate_units(Int units) {
  if (units >= std::ssize(spares_) || spares_[units].count == 0)
    return objects_.allocate(units, code_pages_ / kObjectUnitBytes);
  Spares& spares = spares_[units];
  spare_units_ -= units;
  return spares.first_units[--spares.count];
}

void RoutineMemory::release_units(Int first, Int units) {
  if (units >= std::ssize(spares_) ||
      spares_[units].count == std::ssize(spares_[units].first_units))
    return objects_.release(first, units);
  Spares& spares = spares_[units];
  spare_units_ += units;
  spares.first_units[spares.count++] = first;
}

bool RoutineMemory::merge_spares() {
  for (Int units = 1; units < std::ssize(spares_); ++units) {
    Spares& spares = spares_[units];
    while (spares.count > 0) objects_.release(spares.first_units[--spares.count], units);
  }
  return std::exchange(spare_units_, 0) > 0;
}

void* RoutineMemory::do_allocate(std::size_t bytes, std::size_t alignment) {
  if (std::cmp_less(bytes, capacity_) && std::cmp_less_equal(alignment, kObjectUnitBytes)) {
    do {
      if (const auto first = allocate_units(units_of_object(bytes))) {
        std::byte* const object = pages_.data() + *first * kObjectUnitBytes;
        unpoison_memory(object, static_cast<Int>(bytes));
        return object;
      }
    } while (merge_spares() || reclaim_code_pages() || make_room_());
  }
  void* const object = std::pmr::new_delete_resource()->allocate(bytes, alignment);
  heap_bytes_ += static_cast<Int>(bytes);
  return object;
}

void RoutineMemory::do_deallocate(void* object, std::size_t bytes, std::size_t alignment) {
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(object) - reinterpret_cast<std::uintptr_t>(pages_.data());
  if (std::cmp_greater_equal(offset, capacity_)) {
    heap_bytes_ -= static_cast<Int>(bytes);
    return std::pmr::new_delete_resource()->deallocate(object, bytes, alignment);
  }
  poison_memory(object, units_of_object(bytes) * kObjectUnitBytes);
  release_units(static_cast<Int>(offset) / kObjectUnitBytes, units_of_object(bytes));
}

bool RoutineMemory::reclaim_code_pages() {
  const Int needed = page_below(capacity_ - code_.end() * kCodeUnitBytes);
  if (needed == code_pages_) return false;
  if (!code_stays_writable_) protect(bytes().subspan(code_pages_, needed - code_pages_), kWritable);
  code_pages_ = needed;
  return true;
}

std::shared_ptr<void> RoutineMemory::place_code(std::span<const std::byte> code) {
  if (std::ssize(code) >= capacity_) return nullptr;
  const Int units = ceil_div(std::max<Int>(std::ssize(code), 1), kCodeUnitBytes);
  const auto allocate_code = [&] {
    const Int object_bytes =
        round_up(objects_.end() * kObjectUnitBytes, static_cast<Int>(page_bytes()));
    return code_.allocate(units, (capacity_ - object_bytes) / kCodeUnitBytes);
  };
  std::optional<Int> first = allocate_code();
  while (!first && (merge_spares() || make_room_())) first = allocate_code();
  if (!first) return nullptr;

  const Int offset = capacity_ - (*first + units) * kCodeUnitBytes;
  code_pages_ = std::min(code_pages_, page_below(offset));
  const auto release = [this, first = *first, units](void* start) {
    poison_memory(start, units * kCodeUnitBytes);
    code_.release(first, units);
  };
  std::shared_ptr<void> owner(pages_.data() + offset, release,
                              std::pmr::polymorphic_allocator<>(this));

  const std::span<std::byte> place = bytes().subspan(offset, code.size());
  const std::span<std::byte> its_pages(pages_.data() + page_below(offset),
                                       std::to_address(place.end()));
  unpoison_memory(place.data(), std::ssize(place));
  if (!code_stays_writable_) protect(its_pages, kWritable);
  std::ranges::copy(code, place.begin());
  if (!code_stays_writable_) protect(its_pages, kExecutable);
  flush_instruction_cache(place);
  return owner;
}

SharedCodeScope::SharedCodeScope() : outer_(std::exchange(shared_code, this)) {}

SharedCodeScope::~SharedCodeScope() { shared_code = outer_; }

std::shared_ptr<void> SharedCodeScope::copy_of(std::span<const std::byte> code) {
  const auto key_at = [&](const void* start) {
    return std::string_view(static_cast<const char*>(start), code.size());
  };
  if (const auto known = copies_.find(key_at(code.data())); known != copies_.end())
    return known->second;
  const std::shared_ptr<void> copy = copy_in_own_pages(code);
  copies_.emplace(key_at(copy.get()), copy);
  return copy;
}

std::shared_ptr<void> executable_copy(std::span<const std::byte> code) {
  if (auto* const memory = dynamic_cast<RoutineMemory*>(MemoryScope::current())) {
    if (std::shared_ptr<void> placed = memory->place_code(code)) return placed;
  }
  return shared_code != nullptr ? shared_code->copy_of(code) : copy_in_own_pages(code);
}

}  // namespace tfc
