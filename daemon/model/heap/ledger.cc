#include "daemon/model/heap/ledger.h"

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <utility>

#include "daemon/model/heap/block_table.h"
#include "daemon/model/heap/snapshot_series.h"
#include "daemon/model/heap/stack_accounts.h"

namespace profd {

class Ledger::State {
 public:
  State(const TimelineOptions& options, std::function<bool(StackId)> is_ignored,
        uint64_t max_blocks)
      : options_(options),
        max_blocks_(max_blocks),
        accounts_(std::move(is_ignored)),
        series_(options, accounts_) {}

  void Apply(std::span<const HeapEvent> events) {
    constexpr size_t kLookAhead = 12;
    constexpr size_t kBlocksInCache = 4096;
    for (size_t i = 0; i < events.size(); ++i) {
      if (blocks_.size() > kBlocksInCache && i + kLookAhead < events.size()) {
        blocks_.Prefetch(events[i + kLookAhead].address);
        accounts_.Prefetch(events[i + kLookAhead].stack);
      }
      Apply(events[i]);
    }
  }

  void Close() {
    blocks_.Clear();
    threads_.clear();
    threads_.rehash(0);
    thread_ = nullptr;
  }

  LedgerReport Report() const {
    LedgerReport report{accounts_.Stacks(), accounts_.Sizes(), counts_, untracked_blocks_};
    series_.Describe(report.timeline);
    return report;
  }

 private:
  struct ThreadBooks {
    uint64_t last_allocated = 0;
    uint32_t stack_bytes = 0;
    // The old block of a realloc under way: out of the table, but still in the accounts.
    std::optional<LiveBlock> moving;
  };

  void Apply(const HeapEvent& event) {
    if (!thread_ || event.tid != tid_) [[unlikely]]
      SwitchThread(event.tid);
    series_.SetTime(event.time_ns);
    if (options_.stacks && event.stack_bytes != 0) SetStackBytes(*thread_, event.stack_bytes);
    if (event.kind == HeapEvent::Kind::kAllocate) {
      Allocate(event);
    } else if (event.kind == HeapEvent::Kind::kFree) {
      if (const auto block = blocks_.Take(event.address)) Release(*block, IsTemporary(*block));
    } else {
      ApplyRare(event);
    }
  }

  [[gnu::noinline]] void ApplyRare(const HeapEvent& event) {
    if (event.kind == HeapEvent::Kind::kReallocBegin) {
      AbandonRealloc(*thread_);
      thread_->moving = blocks_.Take(event.address);
    } else if (event.kind == HeapEvent::Kind::kReallocEnd) {
      Reallocate(std::exchange(thread_->moving, {}), event);
    } else if (event.kind == HeapEvent::Kind::kReallocFailed) {
      if (const auto block = std::exchange(thread_->moving, {})) Keep(*block);
    } else if (event.kind == HeapEvent::Kind::kThreadExit) {
      Retire(*std::exchange(thread_, nullptr));
      threads_.erase(tid_);
    }
  }

  void Allocate(const HeapEvent& event) {
    if (event.address == 0) return;
    thread_->last_allocated = event.address;
    const bool ignored = event.stack < kMaxStacks && accounts_.IsIgnored(event.stack);
    if (!ignored && IsInRange(event)) accounts_.CountSize(event.stack, event.size);
    if (!CanTrack(event)) [[unlikely]] {
      ++untracked_blocks_;
    } else if (ignored) {
      ++counts_.ignored_blocks;
      Keep({.address = event.address, .stack = LiveBlock::kIgnored});
    } else {
      const LiveBlock block = NewBlock(event);
      Keep(block);
      ++counts_.allocations;
      accounts_.Add(block.stack, block.size);
      series_.Advance(Useful(block), Extra(block));
    }
  }

  void Reallocate(const std::optional<LiveBlock>& old, const HeapEvent& event) {
    if (!old) {
      Allocate(event);
    } else if (old->stack == LiveBlock::kIgnored) {
      if (event.address == 0) return;
      thread_->last_allocated = event.address;
      Keep({.address = event.address, .stack = LiveBlock::kIgnored});
    } else if (event.address == 0 || !CanTrack(event) || accounts_.IsIgnored(event.stack)) {
      Release(*old, IsTemporary(*old));
      Allocate(event);
    } else {
      Resize(*old, event);
    }
  }

  void Resize(const LiveBlock& old, const HeapEvent& event) {
    LiveBlock block = NewBlock(event);
    // Massif's allocator leaves a block in place if the new size fits, and keeps the rest.
    const uint64_t room = uint64_t{old.size} + old.padding;
    if (event.size <= room && room - event.size <= UINT32_MAX) block.padding = room - event.size;
    Keep(block);
    if (block.size < old.size) series_.ConsiderPeak();
    ++counts_.reallocations;
    accounts_.CountSize(block.stack, block.size);
    accounts_.Remove(old.stack, old.size, IsTemporary(old));
    accounts_.Add(block.stack, block.size);
    series_.Advance(Useful(block) - Useful(old), Extra(block) - Extra(old));
    thread_->last_allocated = event.address;
  }

  // A block already at that address was freed without our seeing it.
  void Keep(const LiveBlock& block) {
    if (const auto displaced = blocks_.Put(block)) Release(*displaced, false);
  }

  void Release(const LiveBlock& block, bool temporary) {
    if (block.stack == LiveBlock::kIgnored) return;
    series_.ConsiderPeak();
    ++counts_.frees;
    accounts_.Remove(block.stack, block.size, temporary);
    series_.Advance(-Useful(block), -Extra(block));
  }

  static bool IsInRange(const HeapEvent& event) {
    return event.stack < kMaxStacks && event.size <= LiveBlock::kMaxSize;
  }

  bool CanTrack(const HeapEvent& event) const {
    return IsInRange(event) && blocks_.size() < max_blocks_ && series_.total() < kMaxByteSum;
  }

  LiveBlock NewBlock(const HeapEvent& event) const {
    const auto padding = static_cast<uint32_t>(-event.size & (options_.alignment - 1));
    return {event.address, event.size, ShortTid(), event.stack, padding};
  }

  uint32_t ShortTid() const { return static_cast<uint32_t>(tid_) & LiveBlock::kTidMask; }
  static int64_t Useful(const LiveBlock& block) { return static_cast<int64_t>(block.size); }
  int64_t Extra(const LiveBlock& block) const {
    return int64_t{options_.heap_admin} + block.padding;
  }

  bool IsTemporary(const LiveBlock& block) const {
    return block.address == thread_->last_allocated && block.tid == ShortTid();
  }

  [[gnu::noinline]] void SwitchThread(int32_t tid) {
    // Only invented IDs, or exits that were never reported, come to this many.
    constexpr size_t kMaxThreads = 200'000;
    if (threads_.size() >= kMaxThreads) {
      for (auto& [id, thread] : threads_) Retire(thread);
      threads_.clear();
    }
    tid_ = tid;
    thread_ = &threads_[tid];
  }

  void SetStackBytes(ThreadBooks& thread, uint32_t bytes) {
    series_.ChangeStackBytes(int64_t{bytes} - std::exchange(thread.stack_bytes, bytes));
  }

  void AbandonRealloc(ThreadBooks& thread) {
    if (const auto block = std::exchange(thread.moving, {})) Release(*block, false);
  }

  void Retire(ThreadBooks& thread) {
    AbandonRealloc(thread);
    SetStackBytes(thread, 0);
  }

  TimelineOptions options_;
  uint64_t max_blocks_;
  BlockTable blocks_;
  StackAccounts accounts_;
  SnapshotSeries series_;
  absl::flat_hash_map<int32_t, ThreadBooks> threads_;
  ThreadBooks* thread_ = nullptr;  // That of tid_, the latest event's.
  int32_t tid_ = 0;
  Timeline counts_;
  uint64_t untracked_blocks_ = 0;
};

Ledger::Ledger(const TimelineOptions& options, std::function<bool(StackId)> is_ignored,
               uint64_t max_blocks)
    : state_(std::make_unique<State>(options, std::move(is_ignored), max_blocks)) {}

Ledger::~Ledger() = default;

[[gnu::flatten]] void Ledger::Apply(std::span<const HeapEvent> events) { state_->Apply(events); }
void Ledger::Close() { state_->Close(); }
LedgerReport Ledger::Report() const { return state_->Report(); }

}  // namespace profd
