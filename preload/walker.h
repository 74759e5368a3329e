#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "preload/objects.h"
#include "preload/ring_writer.h"
#include "unwind/walk.h"

namespace profd::preload {

// Points at a function's saved frame pointer, which its return address follows.
using FrameRecord = const uint64_t*;

// Walks the calling thread's stack, without ever faulting. Starts zeroed, and needs Use.
class Walker {
 public:
  struct CachedRule {
    uint64_t address;
    unwind_rule rule;
  };

  // `rules` is zeroed, and its size is a power of two. `daemon`, if any, is asked about code that
  // has no .eh_frame entry.
  void Use(std::span<CachedRule> rules, RingWriter* daemon = nullptr);
  // Whether a larger table of rules would save work.
  bool crowded() const { return rule_misses_ > rules_.size(); }

  // Frames in `hidden` are left out. Memory outside `stack` is probed before it is read.
  void Walk(FrameRecord start, AddressRange stack, AddressRange hidden);
  // Call when code may have been unloaded.
  void ForgetRules();

  // The results of the last walk. A caller's address is inside its call instruction.
  std::span<const uint64_t> frames() const { return {frames_.data(), frame_count_}; }
  bool complete() const { return complete_; }
  // If the walk is repeatable, its results follow from `start` and the values in these slots, and
  // the place of each slot follows from the values before it.
  bool repeatable() const { return repeatable_; }
  std::span<const uint64_t* const> inputs() const { return {inputs_.data(), input_count_}; }

 private:
  static long Read(void* walker, __u64 address, __u64* word);
  bool ProbeForeign(uintptr_t address);
  void AddInput(const uint64_t*& slot);
  void AddRegisterInputs(unwind_rule rule);
  unwind_rule RuleFor(uint64_t address);
  std::optional<unwind_rule> FindRule(uint64_t address) const;

  unwind_state state_;
  AddressRange stack_;
  uintptr_t probed_page_;
  // Where FP and BX were restored from. Most code keeps plain data in them, so they become inputs
  // only once a frame is found through them.
  const uint64_t* fp_slot_;
  const uint64_t* bx_slot_;
  bool complete_;
  bool repeatable_;
  size_t frame_count_;
  size_t input_count_;
  std::array<uint64_t, UNWIND_MAX_FRAMES> frames_;
  std::array<const uint64_t*, size_t{3} * UNWIND_MAX_FRAMES> inputs_;
  std::span<CachedRule> rules_;
  size_t rule_misses_;
  RingWriter* daemon_;
};

// Its high bits are the well mixed ones.
inline uint64_t Scramble(uint64_t value) { return value * 0x9e3779b97f4a7c15; }

// An index into a table whose size is a power of two.
inline size_t IndexOf(uint64_t scrambled, size_t table_size) {
  return scrambled >> (64 - std::countr_zero(table_size));
}

}  // namespace profd::preload
