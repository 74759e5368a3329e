#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "daemon/model/heap/ledger.h"

namespace profd {

// Sums of bytes stop here, so that no sequence of events overflows them.
inline constexpr uint64_t kMaxByteSum = uint64_t{1} << 61;

// What each stack holds now and held at the peak, in constant time per change.
class StackAccounts {
 public:
  explicit StackAccounts(std::function<bool(StackId)> is_ignored)
      : is_ignored_(std::move(is_ignored)) {}

  [[gnu::always_inline]] void Prefetch(StackId stack) const {
    if (stack < accounts_.size()) __builtin_prefetch(&accounts_[stack]);
  }

  // Comes before any other use of a stack.
  bool IsIgnored(StackId stack) {
    if (stack >= accounts_.size() || !accounts_[stack].opened) [[unlikely]]
      Open(stack);
    return accounts_[stack].ignored;
  }

  void CountSize(StackId stack, uint64_t size) {
    Account& account = accounts_[stack];
    const uint8_t size_class = size == 0 ? 0 : std::bit_width(size - 1) + 1;
    SizeSum& sum =
        size_class == account.usual_class ? account.usual : OtherSize(account, size_class);
    ++sum.objects;
    sum.bytes = std::min(sum.bytes + size, kMaxByteSum);
  }

  void Add(StackId stack, uint64_t size) {
    StackHeap& heap = Change(stack);
    ++heap.inuse_objects;
    heap.inuse_space += size;
    total_ += size;
    peaks_ += total_ > peak_ ? 1 : 0;
    peak_ = std::max(peak_, total_);
  }

  void Remove(StackId stack, uint64_t size, bool temporary) {
    StackHeap& heap = Change(stack);
    --heap.inuse_objects;
    heap.inuse_space -= size;
    heap.temp_objects += temporary ? 1 : 0;
    total_ -= size;
  }

  size_t size() const { return accounts_.size(); }
  uint64_t total() const { return total_; }
  // The present holdings of the stacks that have changed since the last call.
  std::vector<Holding> TakeChanges();
  // Has the next TakeChanges include this stack.
  [[gnu::noinline]] void MarkChanged(StackId stack);

  std::vector<StackHeap> Stacks() const;
  std::vector<SizeCount> Sizes() const;

 private:
  struct SizeSum {
    uint64_t objects = 0;
    uint64_t bytes = 0;
  };

  static constexpr uint8_t kNoClass = UINT8_MAX;
  static constexpr uint32_t kNoHistogram = UINT32_MAX;

  struct Histogram {
    unsigned first_class = 0;
    std::vector<SizeSum> sums;
  };

  // One cache line. Most stacks ask for one size only, and need no histogram.
  struct alignas(64) Account {
    StackHeap heap;
    uint64_t peaks_seen = 0;
    SizeSum usual;
    uint32_t histogram = kNoHistogram;
    uint8_t usual_class = kNoClass;
    bool opened = false;
    bool ignored = false;
    bool changed = false;
  };

  // A stack that has not changed since the latest peak still holds its share of it, so the share
  // need only be saved at its first change after a peak.
  uint64_t PeakShare(const Account& account) const {
    return account.peaks_seen == peaks_ ? account.heap.peak_space : account.heap.inuse_space;
  }

  StackHeap& Change(StackId stack) {
    Account& account = accounts_[stack];
    account.heap.peak_space = PeakShare(account);
    account.peaks_seen = peaks_;
    if (!account.changed) [[unlikely]]
      MarkChanged(stack);
    return account.heap;
  }

  [[gnu::noinline]] void Open(StackId stack);
  [[gnu::noinline]] SizeSum& OtherSize(Account& account, uint8_t size_class);

  std::function<bool(StackId)> is_ignored_;
  std::vector<Account> accounts_;
  std::vector<Histogram> histograms_;
  std::vector<StackId> changed_;
  uint64_t total_ = 0;
  uint64_t peak_ = 0;
  uint64_t peaks_ = 0;  // How often the peak has risen.
};

}  // namespace profd
