#include "daemon/model/tally.h"

#include <algorithm>
#include <utility>

#include "profile/warning_codes.h"

namespace profd {
namespace {

// A server may start threads without end. Past this many, the new ones count as thread 0.
constexpr size_t kMaxNamedThreads = 16384;

}  // namespace

Tally::Tally(const TimelineOptions& timeline, std::shared_ptr<StackStore> store,
             const std::shared_ptr<RecordingBudget>& budget, bool follows_growth)
    : store_(std::move(store)),
      ledger_(
          timeline, [this](StackId stack) { return contents_.counts[stack].ignored; }, budget,
          follows_growth) {
  contents_.counts.Add({.detail = StackDetail::kNone});
}

Tally::~Tally() {
  for (const CountKindSpec& spec : kCountKinds) {
    if (spent_[spec.kind] != 0) store_->allowance(spec.kind).Refund(spent_[spec.kind]);
  }
}

void Tally::Spend(count_kind kind, size_t bytes) {
  store_->allowance(kind).Spend(bytes);
  spent_[kind] += bytes;
}

StackId Tally::AddStack(count_kind kind, const NumberedStack& stack) {
  const std::lock_guard lock(mutex_);
  return AddStackLocked(kind, stack);
}

StackId Tally::AddStackLocked(count_kind kind, const NumberedStack& stack) {
  if (stack_count_ == Ledger::kMaxStacks) return kLostStack;
  const auto [entry, is_new] = stack_ids_.try_emplace(stack.node);
  if (is_new) {
    entry->second = contents_.counts.Add(stack);
    stack_count_ = contents_.counts.size();
    Spend(kind, StackCounts::kBytesPerStack);
  }
  return entry->second;
}

std::optional<StackId> Tally::FindStack(StackNode node) const {
  const std::lock_guard lock(mutex_);
  const auto found = stack_ids_.find(node);
  return found == stack_ids_.end() ? std::nullopt : std::optional(found->second);
}

StackNode Tally::NodeOf(StackId stack) const {
  const std::lock_guard lock(mutex_);
  return contents_.counts[stack].node;
}

ThreadKey Tally::InternThread(int32_t tid, std::string_view name) {
  NamedThread thread{tid, std::string(name)};
  const std::lock_guard lock(mutex_);
  if (const auto known = thread_keys_.find(thread); known != thread_keys_.end()) {
    return known->second;
  }
  if (thread_keys_.size() == kMaxNamedThreads) return MergeThread();
  const ThreadKey key = -1 - static_cast<ThreadKey>(thread_keys_.size());
  contents_.threads[key] = thread;
  return thread_keys_[std::move(thread)] = key;
}

void Tally::Count(count_kind kind, ThreadKey thread, StackId stack, amount gain) {
  const std::lock_guard lock(mutex_);
  amount& sum = SumOf(kind, AdmitThread(thread), stack);
  sum.count += gain.count;
  sum.weight += gain.weight;
  totals_[kind] += gain.count;
}

// This never reverts, since a later correction of an estimate must reach the same sum.
bool Tally::HasRoomForThreads(count_kind kind) {
  if (!lacks_room_for_threads_[kind] &&
      store_->allowance(kind).AffordableDetail() >= StackDetail::kLeaf) {
    lacks_room_for_threads_[kind] = true;
    NoteLocked({warning_code::kThreadsMerged, ScopeOf(kind), Caveat::Effect::kNone,
                "for want of memory, some threads' figures are merged, as thread 0; " +
                    std::string(kMemoryRemedy)});
  }
  return !lacks_room_for_threads_[kind];
}

amount& Tally::SumOf(count_kind kind, ThreadKey thread, StackId stack) {
  if (amount* known = contents_.counts.Find(kind, thread, stack)) return *known;
  if (thread != 0 && !HasRoomForThreads(kind)) return SumOf(kind, 0, stack);
  Spend(kind, StackCounts::kBytesPerFurtherCount);
  return contents_.counts.Insert(kind, thread, stack);
}

void Tally::AddWait(const WaitKey& key, amount gain) {
  const std::lock_guard lock(mutex_);
  AddWaitLocked(key, gain);
}

void Tally::AddWaitLocked(WaitKey key, amount gain) {
  auto& waits = contents_.waiting.waits;
  // The pairs of waiter and holder could be the square of the stacks.
  if (!waits.contains(key) && !HasRoomForThreads(COUNT_WAITS))
    key = {{0, key.waiter.stack}, key.cause};
  const auto [entry, is_new] = waits.try_emplace(key);
  if (is_new) Spend(COUNT_WAITS, WaitAccounts::kBytesPerEntry);
  entry->second.count += gain.count;
  entry->second.weight += gain.weight;
  totals_[COUNT_WAITS] += gain.count;
}

void Tally::AddThreadTimes(int32_t tid, const ThreadTimes& gain) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = contents_.waiting.threads.try_emplace(AdmitThread(tid));
  if (is_new) Spend(COUNT_WAITS, WaitAccounts::kBytesPerEntry);
  entry->second += gain;
}

void Tally::AddCountsOf(const Tally& other) {
  const std::scoped_lock lock(mutex_, other.mutex_);
  const StackCounts& from = other.contents_.counts;
  from.ForEach([&](count_kind kind, ThreadKey /*thread*/, StackId id, const amount& gain) {
    amount& sum = SumOf(kind, 0, id == kLostStack ? id : AddStackLocked(kind, from[id]));
    sum.count += gain.count;
    sum.weight += gain.weight;
    totals_[kind] += gain.count;
  });
  const auto adopt = [&](StackId id) {
    return ThreadStack{0, id == kLostStack ? id : AddStackLocked(COUNT_WAITS, from[id])};
  };
  for (const auto& [key, gain] : other.contents_.waiting.waits) {
    AddWaitLocked({adopt(key.waiter.stack), key.cause, adopt(key.holder.stack)}, gain);
  }
  for (const auto& [tid, times] : other.contents_.waiting.threads) {
    contents_.waiting.threads[0] += times;
  }
}

void Tally::NameThread(int32_t tid, std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (AdmitThread(tid) == 0 || renamed_threads_.contains(tid)) return;
  contents_.threads[tid] = {tid, std::string(name)};
}

void Tally::NameThreadBeforeRename(int32_t tid, std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (AdmitThread(tid) == 0 || !renamed_threads_.insert(tid).second) return;
  contents_.threads[tid] = {tid, std::string(name)};
}

ThreadKey Tally::AdmitThread(ThreadKey thread) {
  if (thread <= 0) return thread;
  if (threads_.size() < kMaxNamedThreads) threads_.insert(thread);
  return threads_.contains(thread) ? thread : MergeThread();
}

ThreadKey Tally::MergeThread() {
  if (!std::exchange(merges_threads_, true)) {
    contents_.caveats.push_back({.code = warning_code::kThreadsMerged,
                                 .text = "past the first " + std::to_string(kMaxNamedThreads) +
                                         ", a process's threads and their new names are merged, "
                                         "as thread 0"});
  }
  return 0;
}

void Tally::Note(const Caveat& caveat) {
  const std::lock_guard lock(mutex_);
  NoteLocked(caveat);
}

void Tally::NoteLocked(const Caveat& caveat) {
  if (std::ranges::count(contents_.caveats, caveat) == 0) contents_.caveats.push_back(caveat);
}

void Tally::SetHeapSource(UsedHeapSource source) {
  const std::lock_guard lock(mutex_);
  contents_.heap_source = source;
  NoteExplanationOnceTrue();
}

void Tally::ExplainHeapSource(std::string text) {
  const std::lock_guard lock(mutex_);
  heap_explanation_ = std::move(text);
  NoteExplanationOnceTrue();
}

void Tally::NoteExplanationOnceTrue() {
  if (!contents_.heap_source || heap_explanation_.empty()) return;
  NoteLocked({warning_code::kLibraryUnavailable, Caveat::kHeap, Caveat::Effect::kNone,
              std::exchange(heap_explanation_, {})});
}

std::optional<UsedHeapSource> Tally::heap_source() const {
  const std::lock_guard lock(mutex_);
  return contents_.heap_source;
}

void Tally::Apply(std::span<const HeapEvent> events) {
  const std::lock_guard lock(mutex_);
  ledger_.Apply(events);
}

void Tally::CloseLedger() {
  const std::lock_guard lock(mutex_);
  ledger_.Close();
}

bool Tally::VisitBlocks(const std::function<void(std::span<const BlockPlace>)>& visit) const {
  // The library's reader needs the lock, and a process stalls if that falls behind.
  constexpr size_t kBlocksAtOnce = 4096;
  std::unique_lock lock(mutex_);
  const std::optional<size_t> count = ledger_.BlockCount();
  if (!count || !contents_.heap_source) return false;
  lock.unlock();
  const uint64_t slices = *count / kBlocksAtOnce + 1;
  std::vector<BlockPlace> blocks;
  for (uint64_t slice = 0; slice < slices; ++slice) {
    blocks.clear();
    lock.lock();
    ledger_.ListBlocks(slice, slices, blocks);
    lock.unlock();
    visit(blocks);
  }
  return true;
}

uint64_t Tally::InUse() const {
  const std::lock_guard lock(mutex_);
  return ledger_.InUse();
}

void Tally::AddRss(const RssReading& reading) {
  const std::lock_guard lock(mutex_);
  rss_.Add(reading);
}

void Tally::EndRss(uint64_t peak_bytes) {
  const std::lock_guard lock(mutex_);
  rss_.NotePeak(peak_bytes);
  rss_.End();
}

void Tally::SetResident(std::optional<ResidentSplit> split) {
  const std::lock_guard lock(mutex_);
  resident_total_ = split ? split->Total() : 0;
  contents_.resident = std::move(split);
}

uint64_t Tally::Total(count_kind kind) const {
  const std::lock_guard lock(mutex_);
  return totals_[kind];
}

uint64_t Tally::Peak() const {
  const std::lock_guard lock(mutex_);
  return ledger_.Peak();
}

std::vector<Caveat> Tally::Caveats() const {
  const std::lock_guard lock(mutex_);
  return contents_.caveats;
}

Tally::Contents Tally::Read(ReportTimes times) const {
  const std::lock_guard lock(mutex_);
  Contents copy = contents_;
  if (copy.heap_source) copy.ledger = ledger_.Report(times);
  copy.rss = rss_.Read();
  return copy;
}

}  // namespace profd
