#include "daemon/sources/resident/resident_watch.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/clock.h"
#include "daemon/sources/resident/page_reader.h"

namespace profd {

void ResidentWatch::Scan(const MappingLedger& mappings) {
  in_use_before_ = traced_.tally.InUse();
  scan_ = ScanPages(traced_, was_running_, settings_.launched ? nullptr : &mappings);
  scanned_at_ = Now();
}

// A command that frees its blocks just after its peak would seem to have had only slack.
bool ResidentWatch::HasShrunkSince(const PageScan& scan) const {
  const uint64_t margin = scan.rss / 50;
  const std::optional<RssParts> rss = ReadRss(traced_);
  return !rss || rss->total() + margin < scan.rss ||
         traced_.tally.InUse() + margin < in_use_before_;
}

void ResidentWatch::Split(const MappingLedger& mappings) {
  const std::optional<PageScan> scan = std::exchange(scan_, {});
  if (!scan) return;
  const HeapMode heap = settings_.options.heap;
  const auto blocks = [&](const ResidentSplitter::BlockVisitor& visit) {
    return (heap == HeapMode::kAuto || heap == HeapMode::kExact) &&
           traced_.tally.VisitBlocks(visit);
  };
  ResidentSplit split = splitter_.Split(*scan, mappings, blocks, scanned_at_);
  const uint64_t previous = traced_.tally.ResidentTotal();
  if (!settings_.launched) {
    AddGrowth(split);
  } else if (previous != 0 && (split.Total() <= previous || HasShrunkSince(*scan))) {
    return;
  }
  traced_.tally.SetResident(std::move(split));
}

void ResidentWatch::AddGrowth(ResidentSplit& split) {
  constexpr int64_t kCheckpointsPerAge = 8;
  const int64_t began = settings_.began + traced_.found_ns;
  const int64_t half = began + (scanned_at_ - began) / 2;
  while (checkpoints_.size() > 1 &&
         std::abs(checkpoints_[1].time - half) <= std::abs(checkpoints_[0].time - half)) {
    checkpoints_.pop_front();
  }
  if (!checkpoints_.empty()) {
    const Checkpoint& then = checkpoints_.front();
    const double seconds =
        static_cast<double>(std::max(scanned_at_ - then.time, kMillisecond)) / kSecond;
    // A stack that has unmapped all still counts, since a view may sum it with others.
    for (const auto& [stack, bytes] : then.resident_bytes) {
      if (bytes != 0) split.mappings.try_emplace(stack);
    }
    for (auto& [stack, mapped] : split.mappings) {
      const auto held = then.resident_bytes.find(stack);
      const uint64_t before = held == then.resident_bytes.end() ? 0 : held->second;
      mapped.growth = std::llround(
          (static_cast<double>(mapped.AllBytes()) - static_cast<double>(before)) / seconds);
    }
    if (scanned_at_ - checkpoints_.back().time < (scanned_at_ - began) / kCheckpointsPerAge) return;
  }
  Checkpoint& present = checkpoints_.emplace_back(Checkpoint{scanned_at_});
  for (const auto& [stack, mapped] : split.mappings)
    present.resident_bytes[stack] = mapped.AllBytes();
}

}  // namespace profd
