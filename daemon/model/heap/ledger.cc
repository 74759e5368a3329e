#include "daemon/model/heap/ledger.h"

#include <absl/container/flat_hash_map.h>

#include <bitset>
#include <optional>
#include <utility>

#include "daemon/model/heap/block_table.h"
#include "daemon/model/heap/growth_history.h"
#include "daemon/model/heap/snapshot_series.h"
#include "daemon/model/heap/stack_accounts.h"

namespace profd {

static_assert(Ledger::kMaxStacks <= LiveBlock::kIgnored);

class Ledger::State {
 public:
  State(const TimelineOptions& options, std::function<bool(StackId)> is_ignored,
        const std::shared_ptr<RecordingBudget>& budget, bool follows_growth)
      : options_(options),
        blocks_(std::in_place, options.alignment, budget),
        accounts_(std::move(is_ignored), {budget, MemoryAccount::kAllocations}),
        series_(options, accounts_, {budget, MemoryAccount::kSnapshots}) {
    if (follows_growth)
      growth_.emplace(accounts_, MemoryCharge(budget, MemoryAccount::kAllocations));
  }

  void Apply(std::span<const HeapEvent> events) {
    constexpr size_t kLookAhead = 12;
    constexpr size_t kBlocksInCache = 4096;
    if (!blocks_) return;
    for (size_t i = 0; i < events.size(); ++i) {
      if (blocks_->size() > kBlocksInCache && i + kLookAhead < events.size()) {
        blocks_->Prefetch(events[i + kLookAhead].address);
        accounts_.Prefetch(events[i + kLookAhead].stack);
      }
      Apply(events[i]);
    }
  }

  void Close() {
    blocks_.reset();
    threads_.clear();
    threads_.rehash(0);
    thread_ = nullptr;
  }

  uint64_t Peak() const { return accounts_.peak(); }

  uint64_t InUse() const { return accounts_.total(); }
  const std::optional<BlockTable>& blocks() const { return blocks_; }

  LedgerReport Report(ReportTimes times) const {
    LedgerReport report{.timeline = counts_, .untracked_blocks = untracked_blocks_};
    accounts_.Describe(report);
    series_.Describe(report);
    if (growth_) growth_->Describe(times, blocks_.has_value(), report);
    return report;
  }

 private:
  static constexpr uint32_t kWideThreadNumber = 1U << 31;

  struct ThreadState {
    uint64_t last_allocated = 0;
    uint32_t stack_bytes = 0;
    uint32_t number = 0;
    // The old block of a realloc under way: out of the table, but still in the accounts.
    std::optional<LiveBlock> moving;
  };

  void Apply(const HeapEvent& event) {
    if (!thread_ || event.tid != tid_) [[unlikely]]
      SwitchThread(event.tid);
    series_.SetTime(event.time_ns);
    if (growth_) growth_->SetTime(event.time_ns);
    if (options_.stacks && event.stack_bytes != 0) SetStackBytes(*thread_, event.stack_bytes);
    if (event.kind == HeapEvent::Kind::kAllocate) {
      Allocate(event);
    } else if (event.kind == HeapEvent::Kind::kFree) {
      if (const auto block = TakeFreed(event.address)) Release(*block, IsTemporary(*block));
    } else {
      ApplyRare(event);
    }
  }

  [[gnu::noinline]] void ApplyRare(const HeapEvent& event) {
    if (event.kind == HeapEvent::Kind::kReallocBegin) {
      AbandonRealloc(*thread_);
      thread_->moving = TakeFreed(event.address);
    } else if (event.kind == HeapEvent::Kind::kReallocEnd) {
      Reallocate(std::exchange(thread_->moving, {}), event);
    } else if (event.kind == HeapEvent::Kind::kReallocFailed) {
      if (const auto block = std::exchange(thread_->moving, {})) Restore(*block);
    } else if (event.kind == HeapEvent::Kind::kThreadExit) {
      Retire(*std::exchange(thread_, nullptr));
      threads_.erase(tid_);
    }
  }

  std::optional<LiveBlock> TakeFreed(uint64_t address) {
    const std::optional<LiveBlock> block = blocks_->Take(address);
    if (!block && growth_ && address != 0) growth_->NoteOlderFree();
    return block;
  }

  void AddToAccounts(const LiveBlock& block) {
    accounts_.Add(block.stack, block.size);
    if (growth_) growth_->AddBlock(block.stack, block.born);
  }

  void RemoveFromAccounts(const LiveBlock& block, bool temporary) {
    accounts_.Remove(block.stack, block.size, temporary);
    if (growth_) growth_->RemoveBlock(block.stack, block.born);
  }

  void Allocate(const HeapEvent& event) {
    if (event.address == 0) return;
    thread_->last_allocated = event.address;
    const bool ignored = event.stack < kMaxStacks && accounts_.IsIgnored(event.stack);
    if (!ignored && IsInRange(event)) accounts_.CountSize(event.stack, event.size);
    const LiveBlock block = ignored ? IgnoredBlock(event) : NewBlock(event);
    if (!CanTrack(event) || !Keep(block)) [[unlikely]] {
      ++untracked_blocks_;
    } else if (ignored) {
      ++counts_.ignored_blocks;
    } else {
      ++counts_.allocations;
      AddToAccounts(block);
      series_.Advance(Useful(block), Extra(block));
    }
  }

  void Reallocate(const std::optional<LiveBlock>& old, const HeapEvent& event) {
    if (!old) {
      Allocate(event);
    } else if (old->stack == LiveBlock::kIgnored) {
      if (event.address == 0) return;
      thread_->last_allocated = event.address;
      Restore(IgnoredBlock(event));
    } else if (event.address == 0 || !CanTrack(event) || accounts_.IsIgnored(event.stack) ||
               !Resize(*old, event)) {
      Release(*old, IsTemporary(*old));
      Allocate(event);
    }
  }

  bool Resize(const LiveBlock& old, const HeapEvent& event) {
    LiveBlock block = NewBlock(event);
    // Massif's allocator leaves a block in place if the new size fits, and keeps the rest.
    const uint64_t room = old.size + old.padding;
    if (event.size <= room && room - event.size <= UINT32_MAX) block.padding = room - event.size;
    if (!Keep(block)) return false;
    if (block.size < old.size) series_.ConsiderPeak();
    ++counts_.reallocations;
    accounts_.CountSize(block.stack, block.size);
    RemoveFromAccounts(old, IsTemporary(old));
    AddToAccounts(block);
    series_.Advance(Useful(block) - Useful(old), Extra(block) - Extra(old));
    thread_->last_allocated = event.address;
    return true;
  }

  // False if there is no room. A block already at that address was freed without our seeing it.
  bool Keep(const LiveBlock& block) {
    if (!blocks_->MakeRoom(block)) [[unlikely]]
      return false;
    if (const auto displaced = blocks_->Put(block)) [[unlikely]]
      Release(*displaced, false);
    return true;
  }

  // Other threads may have used up the room while the block was out of the table.
  void Restore(const LiveBlock& block) {
    if (Keep(block)) return;
    ++untracked_blocks_;
    Release(block, false);
  }

  void Release(const LiveBlock& block, bool temporary) {
    if (block.stack == LiveBlock::kIgnored) return;
    series_.ConsiderPeak();
    ++counts_.frees;
    RemoveFromAccounts(block, temporary);
    series_.Advance(-Useful(block), -Extra(block));
  }

  static bool IsInRange(const HeapEvent& event) {
    return event.stack < kMaxStacks && event.size <= LiveBlock::kMaxSize;
  }

  bool CanTrack(const HeapEvent& event) const {
    return IsInRange(event) && series_.total() < kMaxByteSum;
  }

  LiveBlock NewBlock(const HeapEvent& event) const {
    return {event.address,
            event.size,
            thread_->number,
            event.stack,
            blocks_->UsualPadding(event.size),
            growth_ ? growth_->birth_code() : uint16_t{0}};
  }

  static LiveBlock IgnoredBlock(const HeapEvent& event) {
    return {.address = event.address, .stack = LiveBlock::kIgnored};
  }

  static int64_t Useful(const LiveBlock& block) { return static_cast<int64_t>(block.size); }
  int64_t Extra(const LiveBlock& block) const {
    return int64_t{options_.heap_admin} + block.padding;
  }

  bool IsTemporary(const LiveBlock& block) const {
    return block.address == thread_->last_allocated && block.thread == thread_->number;
  }

  [[gnu::noinline]] void SwitchThread(int32_t tid) {
    // Only invented IDs, or exits that were never reported, come to this many.
    constexpr size_t kMaxThreads = 200'000;
    if (threads_.size() >= kMaxThreads) {
      for (auto& [id, thread] : threads_) Retire(thread);
      threads_.clear();
    }
    tid_ = tid;
    const auto [entry, is_new] = threads_.try_emplace(tid);
    thread_ = &entry->second;
    if (is_new) thread_->number = TakeThreadNumber(static_cast<uint32_t>(tid));
  }

  // An ended thread's number can be reused, since its successor's last block is its own.
  uint32_t TakeThreadNumber(uint32_t tid) {
    if (taken_numbers_.all()) return tid | kWideThreadNumber;
    uint32_t number = tid % LiveBlock::kShortThreadNumbers;
    while (taken_numbers_[number]) number = (number + 1) % LiveBlock::kShortThreadNumbers;
    taken_numbers_.set(number);
    return number;
  }

  void SetStackBytes(ThreadState& thread, uint32_t bytes) {
    series_.ChangeStackBytes(int64_t{bytes} - std::exchange(thread.stack_bytes, bytes));
  }

  void AbandonRealloc(ThreadState& thread) {
    if (const auto block = std::exchange(thread.moving, {})) Release(*block, false);
  }

  void Retire(ThreadState& thread) {
    AbandonRealloc(thread);
    SetStackBytes(thread, 0);
    if (thread.number < taken_numbers_.size()) taken_numbers_.reset(thread.number);
  }

  TimelineOptions options_;
  std::optional<BlockTable> blocks_;  // Empty once closed.
  StackAccounts accounts_;
  SnapshotSeries series_;
  std::optional<GrowthHistory> growth_;
  absl::flat_hash_map<int32_t, ThreadState> threads_;
  std::bitset<LiveBlock::kShortThreadNumbers> taken_numbers_;
  ThreadState* thread_ = nullptr;  // That of tid_, the latest event's.
  int32_t tid_ = 0;
  Timeline counts_;
  uint64_t untracked_blocks_ = 0;
};

Ledger::Ledger(const TimelineOptions& options, std::function<bool(StackId)> is_ignored,
               const std::shared_ptr<RecordingBudget>& budget, bool follows_growth)
    : state_(std::make_unique<State>(options, std::move(is_ignored), budget, follows_growth)) {}

Ledger::~Ledger() = default;

[[gnu::flatten]] void Ledger::Apply(std::span<const HeapEvent> events) { state_->Apply(events); }
void Ledger::Close() { state_->Close(); }
uint64_t Ledger::Peak() const { return state_->Peak(); }
uint64_t Ledger::InUse() const { return state_->InUse(); }

std::optional<size_t> Ledger::BlockCount() const {
  const std::optional<BlockTable>& table = state_->blocks();
  return table ? std::optional(table->size()) : std::nullopt;
}

void Ledger::ListBlocks(uint64_t slice, uint64_t slices, std::vector<BlockPlace>& blocks) const {
  const std::optional<BlockTable>& table = state_->blocks();
  if (!table) return;
  const auto first_hash = [slices](uint64_t index) {
    return static_cast<uint64_t>((__uint128_t{index} << 64) / slices);
  };
  table->ForEach(first_hash(slice), first_hash(slice + 1) - 1, [&](const LiveBlock& block) {
    if (block.stack != LiveBlock::kIgnored)
      blocks.push_back({block.address, block.size, block.stack});
  });
}

LedgerReport Ledger::Report(ReportTimes times) const { return state_->Report(times); }

}  // namespace profd
