#include "preload/walk_memo.h"

#include <algorithm>

namespace profd::preload {

void WalkMemo::Use(std::span<Branch> branches, std::span<uint64_t> checks) {
  branches_ = branches;
  checks_ = checks;
  crowded_ = false;
  Clear();
}

void WalkMemo::Remember(FrameRecord start, std::span<const Walker::Input> inputs, uint32_t site) {
  if (miss_.matched > inputs.size()) return;
  inputs = inputs.subspan(miss_.matched);
  if (2 * branch_count_ >= size_t{1} << branch_bits_) {
    crowded_ |= branches_.size() == size_t{1} << branch_bits_;
    Resize(branch_bits_ + 2);
    return;
  }
  if (check_count_ + inputs.size() >= checks_.size()) {
    crowded_ = true;
    Resize(branch_bits_);
    return;
  }

  size_t next = check_count_;
  for (const auto [slot, value] : inputs) {
    const auto index = static_cast<uint64_t>(slot - start);
    if (index >> (64 - kSlotShift) != 0 || value >= kEndOfRun) return;
    checks_[next++] = (index << kSlotShift) | value;
  }
  // Slot 1 holds a return address, and so never has the bit kEndOfRun.
  checks_[next++] = (uint64_t{1} << kSlotShift) | kEndOfRun | site;
  miss_.branch.run = check_count_;
  *miss_.slot = miss_.branch;
  check_count_ = next;
  ++branch_count_;
}

void WalkMemo::Clear() { Resize(kMinBranchBits); }

void WalkMemo::Resize(int branch_bits) {
  branch_bits_ = std::min(branch_bits, std::countr_zero(branches_.size()));
  std::fill_n(branches_.begin(), size_t{1} << branch_bits_, Branch{});
  branch_count_ = 0;
  check_count_ = 1;
}

}  // namespace profd::preload
