#include "daemon/model/tally.h"

#include <absl/hash/hash.h>
#include <absl/types/span.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "profile/warning_codes.h"

namespace profd {
namespace {

// For all tallies together: 256 MB.
constexpr size_t kMaxTalliedFrames = size_t{32} << 20;
std::atomic<size_t> tallied_frames = 0;

// A server may start threads without end. Past this many, the new ones count as thread 0.
constexpr size_t kMaxNamedThreads = 16384;

}  // namespace

StackId RawStacks::Add(const RawStack& stack) {
  entries_.push_back({stack.time, static_cast<uint32_t>(frames_.size()),
                      static_cast<uint16_t>(stack.user.size()),
                      static_cast<uint8_t>(stack.kernel.size()), stack.complete});
  frames_.insert(frames_.end(), stack.user.begin(), stack.user.end());
  frames_.insert(frames_.end(), stack.kernel.begin(), stack.kernel.end());
  return entries_.size() - 1;
}

RawStack RawStacks::operator[](StackId id) const {
  const Entry& entry = entries_[id];
  const auto frames = std::span(frames_).subspan(entry.first_frame);
  return {frames.first(entry.user_depth), frames.subspan(entry.user_depth, entry.kernel_depth),
          entry.complete, entry.time};
}

Tally::Tally(const TimelineOptions& timeline, std::function<bool(const RawStack&)> is_ignored,
             const std::shared_ptr<RecordingBudget>& budget)
    : ledger_(
          timeline,
          [this, test = std::move(is_ignored)](StackId stack) {
            return test && test(contents_.stacks[stack]);
          },
          budget) {
  contents_.stacks.Add({});
}

Tally::~Tally() { tallied_frames -= contents_.stacks.frame_count(); }

StackId Tally::Intern(const RawStack& stack, uint64_t epoch) {
  const uint64_t hash = absl::HashOf(absl::MakeConstSpan(stack.user),
                                     absl::MakeConstSpan(stack.kernel), stack.complete, epoch);
  const std::lock_guard lock(mutex_);
  if (const auto known = stack_by_hash_.find(hash); known != stack_by_hash_.end()) {
    return known->second;
  }
  if (tallied_frames >= kMaxTalliedFrames) return kLostStack;
  tallied_frames += stack.user.size() + stack.kernel.size();
  return stack_by_hash_[hash] = contents_.stacks.Add(stack);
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
  amount& sum = contents_.counts[{kind, AdmitThread(thread), stack}];
  sum.count += gain.count;
  sum.weight += gain.weight;
  totals_[kind] += gain.count;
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

bool Tally::HasHeapSource() const {
  const std::lock_guard lock(mutex_);
  return contents_.heap_source.has_value();
}

void Tally::Apply(std::span<const HeapEvent> events) {
  const std::lock_guard lock(mutex_);
  ledger_.Apply(events);
}

void Tally::CloseLedger() {
  const std::lock_guard lock(mutex_);
  ledger_.Close();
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

Tally::Contents Tally::Read() const {
  const std::lock_guard lock(mutex_);
  Contents copy = contents_;
  if (copy.heap_source) copy.ledger = ledger_.Report();
  return copy;
}

}  // namespace profd
