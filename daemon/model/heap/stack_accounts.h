#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include "daemon/base/memory_budget.h"
#include "daemon/model/heap/ledger_report.h"
#include "daemon/model/heap/page_array.h"

namespace profd {

// Sums of bytes stop here, so that no sequence of events overflows them.
inline constexpr uint64_t kMaxByteSum = uint64_t{1} << 61;

// What each stack holds now and held at the peak, in constant time per change.
class StackAccounts {
 public:
  StackAccounts(std::function<bool(StackId)> is_ignored, MemoryCharge charge)
      : is_ignored_(std::move(is_ignored)), charge_(std::move(charge)) {}

  [[gnu::always_inline]] void Prefetch(StackId stack) const {
    if (stack < size_) __builtin_prefetch(&accounts_[stack]);
  }

  // Comes before any other use of a stack.
  bool IsIgnored(StackId stack) {
    if (stack >= size_ || !accounts_[stack].opened) [[unlikely]]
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

  // Its `peak_space` may be out of date.
  const StackHeap& InUse(StackId stack) const { return accounts_[stack].heap; }
  size_t size() const { return size_; }
  uint64_t total() const { return total_; }
  uint64_t peak() const { return peak_; }

  // The present holdings of the stacks that have changed since the last ForgetChanges.
  std::vector<StackHolding> Changes() const;
  // Returns how many stacks hold any bytes.
  size_t ForgetChanges();
  // Has Changes include this stack.
  [[gnu::noinline]] void MarkChanged(StackId stack);

  // Fills in the stacks and the sizes.
  void Describe(LedgerReport& report) const;

 private:
  struct SizeSum {
    uint64_t objects = 0;
    uint64_t bytes = 0;
  };

  struct Histogram {
    unsigned first_class = 0;
    std::vector<SizeSum> sums;
  };

  // One cache line. Most stacks ask for one size only, and need no histogram. It starts as
  // zero bytes.
  struct alignas(64) Account {
    StackHeap heap;
    uint64_t peaks_seen;
    SizeSum usual;
    uint32_t histogram;  // Its index plus one, or 0.
    uint8_t usual_class;
    bool opened : 1;
    bool ignored : 1;
    bool changed;
    bool was_holding;  // At the last ForgetChanges.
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
  MemoryCharge charge_;
  PageArray<Account> accounts_;
  size_t size_ = 0;
  std::deque<Histogram> histograms_;
  size_t histogram_sums_ = 0;
  size_t holding_stacks_ = 0;
  std::vector<StackId> changed_;
  uint64_t total_ = 0;
  uint64_t peak_ = 0;
  uint64_t peaks_ = 0;  // How often the peak has risen.
};

}  // namespace profd
