#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "daemon/model/stacks/stack_interner.h"
#include "daemon/sources/kernel/kernel_stack_ids.h"
#include "daemon/sources/kernel/stack_copy.h"
#include "daemon/sources/resident/mapping_feed.h"
#include "daemon/sources/waits/wait_feed.h"

namespace profd {

// Turns the BPF programs' stacks, counts and events for one process into its Tally.
class KernelFeed {
 public:
  KernelFeed(std::shared_ptr<TracedProcess> traced, const RecordingSettings& settings)
      : traced_(std::move(traced)),
        recording_began_(settings.began),
        interner_(*traced_),
        mappings_(*traced_, settings, interner_) {}

  void AddPage(const stack_page_event& page);
  void AddScriptStack(const script_stack_event& event);
  void AddScriptPart(const script_part_event& event);
  void AddStack(const stack_event& event);
  void AddCount(const count_key& key, const count_value& value);
  void AddHeapEvent(const heap_event& event);
  void AddThreadState(const thread_event& event) { waits_.Add(event, stacks_.Find(event.stack)); }
  void AddRelease(const release_event& event) {
    waits_.AddRelease(event, stacks_.Find(event.stack));
  }
  void AddMapping(const mapping_event& event) { mappings_.Add(event, stacks_.Find(event.stack)); }
  TracedProcess& traced() { return *traced_; }
  WaitFeed& waits() { return waits_; }
  const MappingLedger& mappings() const { return mappings_.ledger(); }
  // Call this when a copied stack was lost. Copies reuse one ID, which would otherwise still refer
  // to an earlier copy.
  void ForgetCopies();

 private:
  // A script's stack, until its native one comes.
  struct PendingScript {
    std::vector<uint32_t> stack_pointers;
    std::vector<uint64_t> words;
    bool is_broken = false;
  };

  std::shared_ptr<TracedProcess> traced_;
  int64_t recording_began_;
  StackInterner interner_;
  KernelStackIds stacks_;
  WaitFeed waits_{*traced_};
  MappingFeed mappings_;
  absl::flat_hash_map<uint64_t, StackCopy> copies_;
  absl::flat_hash_map<std::pair<uint64_t /*stack*/, uint64_t /*time*/>, PendingScript> scripts_;
  uint32_t script_era_ = 0;
};

}  // namespace profd
