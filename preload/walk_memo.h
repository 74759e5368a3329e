#pragma once

#include <cstdint>
#include <span>

#include "preload/walker.h"

namespace profd::preload {

// Recognises a stack that was walked before, at about a cycle a frame.
//
// A walk is a function of its inputs (see Walker), so past walks form a decision tree. Its
// branchless stretches are runs of checks, "this slot holds this value", which the processor makes
// in parallel; the first check to fail names the branch to take. Checks go innermost first, so no
// slot is trusted unless a walk would have read it too: stale slots cannot match.
//
// Valid for one stack, and until code is unloaded. Starts zeroed, and needs Use.
class WalkMemo {
 public:
  static constexpr uint32_t kMiss = 0;

  struct Branch {
    uint64_t value;  // What the slot held instead; at a root, the first return address.
    uint32_t from;   // The failed check's index, or kRoot and the depth. 0 marks a free entry.
    uint32_t run;
  };

  // Starts afresh in these tables. The number of branches is a power of two.
  void Use(std::span<Branch> branches, std::span<uint64_t> checks);
  // Whether it has had to forget stacks for want of room.
  bool crowded() const { return crowded_; }

  // The site that was remembered for this stack, or kMiss. `start` must be on the stack.
  uint32_t Find(FrameRecord start, uintptr_t stack_top) {
    Branch branch{.value = start[1], .from = kRoot | Depth(start, stack_top)};
    size_t matched = 0;
    for (;;) {
      Branch& found = SlotFor(branch);
      if (found.from == 0) {
        miss_ = {branch, &found, matched};
        return kMiss;
      }
      const uint64_t* run = &checks_[found.run];
      const uint64_t* check = run;
      while (start[*check >> kSlotShift] == (*check & kValueMask)) ++check;
      if ((*check & kEndOfRun) != 0) return static_cast<uint32_t>(*check);
      matched += check - run + 1;
      branch = {.value = start[*check >> kSlotShift],
                .from = static_cast<uint32_t>(check - checks_.data())};
    }
  }

  // After a miss, with the inputs of a repeatable walk from the same start.
  void Remember(FrameRecord start, std::span<const Walker::Input> inputs, uint32_t site);
  void Clear();

 private:
  // A check is a slot's index from `start`, above its value. A run ends with a check that always
  // fails and holds the site.
  static constexpr int kSlotShift = 48;
  static constexpr uint64_t kValueMask = (uint64_t{1} << kSlotShift) - 1;
  static constexpr uint64_t kEndOfRun = uint64_t{1} << 47;
  static constexpr uint32_t kRoot = uint32_t{1} << 31;
  static constexpr int kMinBranchBits = 10;

  static uint32_t Depth(FrameRecord start, uintptr_t top) {
    return (top - reinterpret_cast<uintptr_t>(start)) / sizeof(*start);
  }

  Branch& SlotFor(Branch key) {
    const size_t mask = (size_t{1} << branch_bits_) - 1;
    size_t index = Scramble(key.value ^ (uint64_t{key.from} << 32)) >> (64 - branch_bits_);
    for (;; index = (index + 1) & mask) {
      Branch& slot = branches_[index];
      if ((slot.from == key.from && slot.value == key.value) || slot.from == 0) return slot;
    }
  }

  void Resize(int branch_bits);

  struct {
    Branch branch;
    Branch* slot;
    size_t matched;
  } miss_;
  int branch_bits_;  // Starts small, so that a short life touches few pages.
  size_t branch_count_;
  size_t check_count_;
  std::span<Branch> branches_;
  std::span<uint64_t> checks_;
  bool crowded_;
};

}  // namespace profd::preload
