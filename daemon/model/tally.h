#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bpf/shared.h"
#include "daemon/model/caveat.h"
#include "daemon/model/count_kinds.h"
#include "daemon/model/heap/ledger.h"
#include "daemon/model/resident/resident_split.h"
#include "daemon/model/resident/rss_series.h"
#include "daemon/model/stacks/stack_counts.h"
#include "daemon/model/stacks/stack_store.h"
#include "daemon/model/wait_accounts.h"
#include "profile/heap_provenance.h"

namespace profd {

struct NamedThread {
  int32_t tid = 0;
  std::string name;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0.
  auto operator<=>(const NamedThread&) const = default;
};

// Everything that the sources have recorded about one process. Its stacks are nodes of the
// recording's tree. Thread-safe, and it never waits for a worker or a file.
class Tally {
 public:
  // Has no frames. It stands for any stack that could not be kept.
  static constexpr StackId kLostStack = 0;

  struct Contents {
    StackCounts counts;
    WaitAccounts waiting;
    std::map<ThreadKey, NamedThread> threads;  // Those whose names are known.
    std::vector<Caveat> caveats;
    std::optional<UsedHeapSource> heap_source;  // Empty if no allocator is watched.
    std::optional<LedgerReport> ledger;
    std::optional<RssHistory> rss;
    std::optional<ResidentSplit> resident;
  };

  Tally(const TimelineOptions& timeline, std::shared_ptr<StackStore> store,
        const std::shared_ptr<RecordingBudget>& budget = nullptr, bool follows_growth = false);
  ~Tally();

  // These are for StackInterner. A node keeps its first ID, and `kind` pays for a new one.
  StackId AddStack(count_kind kind, const NumberedStack& stack);
  std::optional<StackId> FindStack(StackNode node) const;
  size_t stack_count() const { return stack_count_; }
  StackNode NodeOf(StackId stack) const;

  ThreadKey InternThread(int32_t tid, std::string_view name);
  void Count(count_kind kind, ThreadKey thread, StackId stack, amount gain);
  void AddWait(const WaitKey& key, amount gain);
  void AddThreadTimes(int32_t tid, const ThreadTimes& gain);
  // Adds the counts of another process of the same recording, as those of thread 0.
  void AddCountsOf(const Tally& other);
  // These name the counts that were given by the thread's ID. Once the name that it had before its
  // first rename is known, that one stays.
  void NameThread(int32_t tid, std::string_view name);
  void NameThreadBeforeRename(int32_t tid, std::string_view name);
  void Note(const Caveat& caveat);
  void SetHeapSource(UsedHeapSource source);
  std::optional<UsedHeapSource> heap_source() const;
  bool HasHeapSource() const { return heap_source().has_value(); }
  // Keeps a caveat back until some allocator is watched, because only then is it true.
  void ExplainHeapSource(std::string text);

  // For the ledger, in order. A stack must come from a StackInterner.
  void Apply(std::span<const HeapEvent> events);
  // Later events are dropped.
  void CloseLedger();

  // Passes the live blocks to `visit` in parts, holding no lock meanwhile. False if they are not
  // followed.
  bool VisitBlocks(const std::function<void(std::span<const BlockPlace>)>& visit) const;
  uint64_t InUse() const;

  void AddRss(const RssReading& reading);
  // `peak_bytes` is 0 if it is not known.
  void EndRss(uint64_t peak_bytes);
  void SetResident(std::optional<ResidentSplit> split);
  uint64_t ResidentTotal() const { return resident_total_; }

  uint64_t Total(count_kind kind) const;
  // The most bytes that were in use at once.
  uint64_t Peak() const;
  std::vector<Caveat> Caveats() const;
  Contents Read(ReportTimes times = {}) const;

 private:
  StackId AddStackLocked(count_kind kind, const NumberedStack& stack);
  amount& SumOf(count_kind kind, ThreadKey thread, StackId stack);
  void AddWaitLocked(WaitKey key, amount gain);
  bool HasRoomForThreads(count_kind kind);
  void Spend(count_kind kind, size_t bytes);
  ThreadKey AdmitThread(ThreadKey thread);
  ThreadKey MergeThread();
  void NoteLocked(const Caveat& caveat);
  void NoteExplanationOnceTrue();

  const std::shared_ptr<StackStore> store_;
  mutable std::mutex mutex_;
  Contents contents_;
  absl::flat_hash_map<StackNode, StackId> stack_ids_;
  std::atomic<size_t> stack_count_ = 1;
  std::array<uint64_t, COUNT_KINDS> spent_{};  // Of the store's allowances.
  std::array<bool, COUNT_KINDS> lacks_room_for_threads_{};
  absl::flat_hash_set<int32_t> threads_;
  absl::flat_hash_set<int32_t> renamed_threads_;
  std::map<NamedThread, ThreadKey> thread_keys_;
  bool merges_threads_ = false;
  std::string heap_explanation_;
  std::array<uint64_t, COUNT_KINDS> totals_{};
  Ledger ledger_;
  RssSeries rss_;
  std::atomic<uint64_t> resident_total_ = 0;
};

}  // namespace profd
