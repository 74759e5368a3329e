#include "daemon/sources/resident/mapping_feed.h"

#include <algorithm>
#include <functional>

#include "daemon/base/proc.h"
#include "profile/warning_codes.h"

namespace profd {

MappingFeed::MappingFeed(TracedProcess& traced, const RecordingSettings& settings,
                         StackInterner& interner)
    : traced_(traced),
      recording_began_(settings.began),
      pages_as_heap_(settings.options.timeline.pages_as_heap),
      ledger_({settings.memory, MemoryAccount::kLiveBlocks},
              pages_as_heap_ ? std::bind_front(&MappingFeed::TellHeap, this)
                             : MappingLedger::Listener()) {
  if (!pages_as_heap_) return;
  traced_.tally.SetHeapSource(UsedHeapSource::kPages);
  AddOlderMappings(interner.InternMarker(COUNT_ALLOCATIONS, Marker::kBeforeAttach));
}

// Some may be newer than the events that are yet to be handled, which then take their place.
void MappingFeed::AddOlderMappings(StackId stack) {
  const std::vector<MappedCode> mappings = ReadMappings(LiveThread(traced_.process.pid));
  if (!traced_.IsCurrent()) return;
  for (const MappedCode& mapping : mappings) {
    if (mapping.path == "[vsyscall]") continue;
    ledger_.AddOlder({.start = mapping.start,
                      .end = mapping.end,
                      .stack = stack,
                      .is_break = mapping.path == "[heap]",
                      .is_older = true});
  }
}

void MappingFeed::Add(const mapping_event& event, StackId stack) {
  time_ns_ = std::max<int64_t>(0, static_cast<int64_t>(event.header.time) - recording_began_);
  const uint64_t bytes = ledger_.Apply(event, stack);
  if (pages_as_heap_ && bytes != 0) {
    traced_.tally.Count(COUNT_ALLOCATIONS, static_cast<ThreadKey>(event.header.tid), stack,
                        {1, bytes});
  }
  if (ledger_.untracked_ranges() == 0) return;
  traced_.tally.Note(
      {warning_code::kBlocksOverBudget, pages_as_heap_ ? Caveat::kLedger : Caveat::kResidency,
       Caveat::Effect::kPartial,
       "some mappings were not followed, for want of memory; " + std::string(kMemoryRemedy)});
}

void MappingFeed::TellHeap(const MappedRange* from, const MappedRange* to) {
  using Kind = HeapEvent::Kind;
  const auto tell = [this](const MappedRange& range, Kind kind) {
    const HeapEvent event{.address = range.start,
                          .size = range.end - range.start,
                          .time_ns = time_ns_,
                          .stack = range.stack,
                          .kind = kind};
    traced_.tally.Apply({&event, 1});
  };
  if (from != nullptr) tell(*from, to != nullptr ? Kind::kReallocBegin : Kind::kFree);
  if (to != nullptr) tell(*to, from != nullptr ? Kind::kReallocEnd : Kind::kAllocate);
}

}  // namespace profd
