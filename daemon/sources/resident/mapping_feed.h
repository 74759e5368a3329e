#pragma once

#include "daemon/model/resident/mapping_ledger.h"
#include "daemon/model/stacks/stack_interner.h"

namespace profd {

// Follows one process's mappings. Under --pages-as-heap they are also the blocks of its heap. For
// one thread at a time.
class MappingFeed {
 public:
  MappingFeed(TracedProcess& traced, const RecordingSettings& settings, StackInterner& interner);
  MappingFeed(const MappingFeed&) = delete;
  MappingFeed& operator=(const MappingFeed&) = delete;

  void Add(const mapping_event& event, StackId stack);
  const MappingLedger& ledger() const { return ledger_; }

 private:
  void AddOlderMappings(StackId stack);
  void TellHeap(const MappedRange* from, const MappedRange* to);

  TracedProcess& traced_;
  const int64_t recording_began_;
  const bool pages_as_heap_;
  int64_t time_ns_ = 0;  // Of the latest event, since the recording began.
  MappingLedger ledger_;
};

}  // namespace profd
