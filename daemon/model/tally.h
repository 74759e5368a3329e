#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "bpf/shared.h"
#include "daemon/model/caveat.h"
#include "daemon/model/heap/ledger.h"
#include "profile/heap_provenance.h"

namespace profd {

// Leaf first. A caller's address is inside its call: the return address less one.
struct RawStack {
  std::span<const uint64_t> user;
  std::span<const uint64_t> kernel;
  bool complete = false;
  int64_t time = 0;  // When the addresses meant this code.
};

// Stacks end to end, by StackId.
class RawStacks {
 public:
  StackId Add(const RawStack& stack);
  RawStack operator[](StackId id) const;
  size_t size() const { return entries_.size(); }
  size_t frame_count() const { return frames_.size(); }

 private:
  struct Entry {
    int64_t time;
    uint32_t first_frame;
    uint16_t user_depth;
    uint8_t kernel_depth;
    bool complete;
  };

  std::vector<Entry> entries_;
  std::vector<uint64_t> frames_;
};

// Whose a count is. Either a thread's ID, for a source that does not know the thread's name, or a
// negative number that stands for a thread under one of its names.
using ThreadKey = int32_t;

struct NamedThread {
  int32_t tid = 0;
  std::string name;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0.
  auto operator<=>(const NamedThread&) const = default;
};

// All that the sources of events have told about one process, still as addresses. Thread-safe.
class Tally {
 public:
  // Has no frames. It stands for any stack that could not be kept.
  static constexpr StackId kLostStack = 0;

  using CountKey = std::tuple<count_kind, ThreadKey, StackId>;
  struct Contents {
    RawStacks stacks;
    absl::flat_hash_map<CountKey, amount> counts;
    std::map<ThreadKey, NamedThread> threads;  // Those whose names are known.
    std::vector<Caveat> caveats;
    std::optional<UsedHeapSource> heap_source;  // Empty if no allocator is watched.
    std::optional<LedgerReport> ledger;
  };

  // `is_ignored` applies --ignore-fn; it may be empty.
  Tally(const TimelineOptions& timeline, std::function<bool(const RawStack&)> is_ignored,
        const std::shared_ptr<RecordingBudget>& budget = nullptr);
  ~Tally();

  // Equal addresses are different stacks in different epochs, which an unmapping of code parts.
  StackId Intern(const RawStack& stack, uint64_t epoch);
  ThreadKey InternThread(int32_t tid, std::string_view name);
  void Count(count_kind kind, ThreadKey thread, StackId stack, amount gain);
  // These name the counts that were given by the thread's ID. Once the name that it had before its
  // first rename is known, that one stays.
  void NameThread(int32_t tid, std::string_view name);
  void NameThreadBeforeRename(int32_t tid, std::string_view name);
  void Note(const Caveat& caveat);
  void SetHeapSource(UsedHeapSource source);
  bool HasHeapSource() const;
  // A caveat that is true, and is noted, only once some allocator is watched.
  void ExplainHeapSource(std::string text);

  // For the ledger, in order. A stack must come from Intern.
  void Apply(std::span<const HeapEvent> events);
  // Later events are dropped.
  void CloseLedger();

  uint64_t Total(count_kind kind) const;
  // The most bytes that were in use at once.
  uint64_t Peak() const;
  std::vector<Caveat> Caveats() const;
  Contents Read() const;

 private:
  ThreadKey AdmitThread(ThreadKey thread);
  ThreadKey MergeThread();
  void NoteLocked(const Caveat& caveat);
  void NoteExplanationOnceTrue();

  mutable std::mutex mutex_;
  Contents contents_;
  absl::flat_hash_map<uint64_t, StackId> stack_by_hash_;
  absl::flat_hash_set<int32_t> threads_;
  absl::flat_hash_set<int32_t> renamed_threads_;
  std::map<NamedThread, ThreadKey> thread_keys_;
  bool merges_threads_ = false;
  std::string heap_explanation_;
  std::array<uint64_t, COUNT_KINDS> totals_{};
  Ledger ledger_;
};

}  // namespace profd
