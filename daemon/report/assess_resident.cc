#include "daemon/report/assess_resident.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/warning_codes.h"

namespace profd {
namespace {

constexpr uint64_t kLeastNotableBytes = uint64_t{1} << 20;

bool IsLive(const Tally::Contents& tally) { return tally.rss && tally.rss->is_live; }

// Go has no malloc to speak of.
bool HidesBlocks(const Tally::Contents& tally, const ProcessSnapshot& traced) {
  if (!tally.resident || tally.resident->follows_blocks) return false;
  return traced.runtime == nullptr ||
         tally.resident->parts.at(static_cast<size_t>(ResidentPart::kSlack)) > kLeastNotableBytes;
}

// A process that has ended could not be read at the moment that matters.
void NoteStaleReadings(const Recorded& recorded, Trust& trust) {
  uint64_t read = 0;
  uint64_t wanted = 0;
  for (const Tally::Contents& tally : recorded.tallies) {
    if (!tally.resident || !tally.rss || IsLive(tally)) continue;
    read += tally.resident->Total();
    wanted += recorded.provenance.attached ? tally.rss->last.bytes : tally.rss->peak_bytes;
  }
  if (wanted < read + std::max(kLeastNotableBytes, wanted / 50)) return;
  trust.Note({warning_code::kResidentStale, Caveat::kResidency, Caveat::Effect::kPartial,
              fmt::format("RSS grew by {:.0f}% after its last split, before {}",
                          100.0 * static_cast<double>(wanted - read) /
                              static_cast<double>(std::max<uint64_t>(read, 1)),
                          recorded.provenance.attached ? "the exit" : "a peak too brief to read")});
}

}  // namespace

void DropReadingsOfEndedChildren(Recorded& recorded) {
  const bool is_service = recorded.provenance.attached && recorded.options.children;
  if (!is_service || std::ranges::none_of(recorded.tallies, IsLive)) return;
  for (Tally::Contents& tally : recorded.tallies) {
    if (!IsLive(tally)) tally.resident.reset();
  }
}

void AssessResident(const Recorded& recorded, Trust& trust) {
  // A block that the ledger lacks would pass for slack.
  for (Caveat caveat : std::vector(trust.caveats())) {
    if ((caveat.scope & Caveat::kLedger) == 0 || caveat.effect != Caveat::Effect::kPartial)
      continue;
    caveat.scope = Caveat::kResidency;
    trust.Note(caveat);
  }
  for (size_t i = 0; i < recorded.tallies.size(); ++i) {
    if (!HidesBlocks(recorded.tallies[i], recorded.processes[i])) continue;
    trust.Note(
        {warning_code::kResidentLacksBlocks, Caveat::kResidency, Caveat::Effect::kNone,
         "malloc's blocks were not all followed, so [allocator memory] holds both blocks "
         "and slack; to split it, record with --heap exact, and on a busy process --inject"});
  }
  if (!recorded.options.ignore_fns.empty()) {
    trust.Note({warning_code::kResidentLacksBlocks, Caveat::kResidency, Caveat::Effect::kPartial,
                "the blocks that --ignore-fn leaves out count as [allocator slack]"});
  }
  NoteStaleReadings(recorded, trust);
}

}  // namespace profd
