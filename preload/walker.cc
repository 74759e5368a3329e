#include "preload/walker.h"

#include <elf.h>

#include <algorithm>

#include "preload/eh_frame.h"
#include "preload/system.h"

namespace profd::preload {

void Walker::Use(std::span<CachedRule> rules, RingWriter* daemon) {
  rules_ = rules;
  rule_misses_ = 0;
  daemon_ = daemon;
}

void Walker::ForgetRules() {
  std::ranges::fill(rules_, CachedRule{});
  rule_misses_ = 0;
}

void Walker::Walk(FrameRecord start, AddressRange stack, AddressRange hidden) {
  state_.pc = start[1];
  state_.regs[UNWIND_SP] = AddressOf(start + 2);
  state_.regs[UNWIND_FP] = start[0];
  state_.regs[UNWIND_BX] = 0;
  state_.interrupted = state_.by_frame_pointer = 0;
  stack_ = stack;
  probed_page_ = AddressOf(start) & -channel::kPageBytes;
  fp_slot_ = start;
  bx_slot_ = nullptr;
  frame_count_ = input_count_ = 0;
  repeatable_ = stack.Contains(AddressOf(start));

  unwind_result result = UNWIND_CONTINUE;
  // Hidden frames and signal frames could otherwise lead round in a circle.
  for (size_t steps = 0; steps < 2 * frames_.size(); ++steps) {
    if (result != UNWIND_CONTINUE || frame_count_ == frames_.size()) break;
    const unwind_rule rule = RuleFor(unwind_lookup_address(&state_));
    const uint64_t address = unwind_frame_address(&state_, rule);
    if (!hidden.Contains(address)) frames_[frame_count_++] = address;
    AddRegisterInputs(rule);
    result = unwind_step(&state_, rule, Read, this);
  }
  complete_ = result == UNWIND_COMPLETE;
}

inline long Walker::Read(void* walker, __u64 address, __u64* word) {
  auto& self = *static_cast<Walker*>(walker);
  if (address % 8 != 0) return -1;
  if (!self.stack_.Contains(address) && !self.ProbeForeign(address)) return -1;
  const auto* slot = PointerTo<const uint64_t>(address);
  *word = *slot;
  if (word == &self.state_.regs[UNWIND_FP]) {
    self.fp_slot_ = slot;
  } else if (word == &self.state_.regs[UNWIND_BX]) {
    self.bx_slot_ = slot;
  } else {
    self.AddInput(slot);
  }
  return 0;
}

bool Walker::ProbeForeign(uintptr_t address) {
  const uintptr_t page = address & -channel::kPageBytes;
  // Where frame pointers hold plain data they mostly point nowhere near the stack. Such a walk
  // ends the same way every time.
  const bool from_own_stack = stack_.Contains(state_.regs[UNWIND_SP]) && !state_.interrupted;
  if (from_own_stack) return false;
  repeatable_ = false;
  if (page != probed_page_ && !IsReadable(page)) return false;
  probed_page_ = page;
  return true;
}

inline void Walker::AddInput(const uint64_t*& slot) {
  if (slot == nullptr) return;
  if (input_count_ == inputs_.size()) {
    repeatable_ = false;
    return;
  }
  inputs_[input_count_++] = slot;
  slot = nullptr;
}

inline void Walker::AddRegisterInputs(unwind_rule rule) {
  if (rule.kind == UNWIND_SIGNAL) repeatable_ = false;
  if (rule.kind == UNWIND_NO_ROW || rule.reg == UNWIND_FP) AddInput(fp_slot_);
  if (rule.reg == UNWIND_BX) AddInput(bx_slot_);
}

// The dynamic linker's entry point, from which libraries' constructors run, has no frame entry.
static bool IsInLinkerEntry(uint64_t address) {
  constexpr uint64_t kEntryStubBytes = 96;
  const uint64_t linker = libc.auxiliary_value(AT_BASE);
  return linker != 0 &&
         address - linker - PointerTo<const Elf64_Ehdr>(linker)->e_entry < kEntryStubBytes;
}

// Nothing if the daemon would know, but has not answered.
std::optional<unwind_rule> Walker::FindRule(uint64_t address) const {
  const std::optional<uintptr_t> index = FindFrameIndex(address);
  if (!index) return unwind_rule{};
  if (const auto entry = FindFrameEntry(*index, address)) {
    return FrameMachine(*entry).RuleAt(address);
  }
  if (IsInLinkerEntry(address)) return unwind_rule{.kind = UNWIND_OUTERMOST};
  return daemon_ != nullptr ? daemon_->AskForRule(address) : unwind_rule{};
}

inline unwind_rule Walker::RuleFor(uint64_t address) {
  CachedRule& cached = rules_[IndexOf(Scramble(address), rules_.size())];
  if (cached.address == address) [[likely]]
    return cached.rule;
  ++rule_misses_;
  const std::optional<unwind_rule> rule = FindRule(address);
  if (rule) cached = {address, *rule};
  repeatable_ &= rule.has_value();
  return rule.value_or(unwind_rule{});
}

}  // namespace profd::preload
