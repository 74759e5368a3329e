#include "daemon/model/heap/snapshot_series.h"

namespace profd {
namespace {

std::vector<Holding> NonZeroHoldings(const std::vector<uint64_t>& bytes_by_stack) {
  std::vector<Holding> holdings;
  for (StackId stack = 0; stack < bytes_by_stack.size(); ++stack) {
    if (bytes_by_stack[stack] > 0) holdings.push_back({stack, bytes_by_stack[stack]});
  }
  return holdings;
}

}  // namespace

SnapshotSeries::SnapshotSeries(const TimelineOptions& options, StackAccounts& accounts)
    : options_(options), accounts_(accounts), in_bytes_(options.time_unit == TimeUnit::kBytes) {
  TakeRegular();
}

Snapshot SnapshotSeries::Present(SnapshotKind kind) const {
  return {clock_ / Tick(), accounts_.total(), extra_bytes_, stack_bytes_, kind};
}

void SnapshotSeries::TakeRegular() {
  const bool detailed = since_detailed_ + 1 == options_.detailed_freq;
  Take(detailed ? SnapshotKind::kDetailed : SnapshotKind::kEmpty);
}

void SnapshotSeries::TakePeak() {
  const double margin = static_cast<double>(total()) * options_.peak_inaccuracy / 100;
  peak_to_pass_ = total() + static_cast<uint64_t>(std::min(margin, double{kMaxByteSum}));
  for (Entry& entry : entries_) {
    if (entry.snapshot.kind == SnapshotKind::kPeak) entry.snapshot.kind = SnapshotKind::kDetailed;
  }
  Take(SnapshotKind::kPeak);
}

void SnapshotSeries::Take(SnapshotKind kind) {
  Entry entry{Present(kind)};
  if (kind == SnapshotKind::kEmpty) {
    ++since_detailed_;
  } else {
    since_detailed_ = 0;
    entry.changes = accounts_.TakeChanges();
    entry.distinct = entry.changes.size();
  }
  entries_.push_back(std::move(entry));
  ++taken_;
  if (entries_.size() >= options_.max_snapshots) Cull();
  next_due_ = (clock_ / Tick() + min_interval_) * Tick();
}

void SnapshotSeries::Cull() {
  ++cullings_;
  for (uint32_t dropped = 0; dropped < options_.max_snapshots / 2; ++dropped) {
    size_t victim = 0;
    uint64_t shortest = UINT64_MAX;
    for (size_t i = 1; i + 1 < entries_.size(); ++i) {
      const uint64_t span = entries_[i + 1].snapshot.time - entries_[i - 1].snapshot.time;
      if (span >= shortest || entries_[i].snapshot.kind == SnapshotKind::kPeak) continue;
      shortest = span;
      victim = i;
    }
    Drop(victim);
  }
  // Thousands of events can share a millisecond, and would each be taken only to be culled.
  min_interval_ = std::max<uint64_t>(SmallestGap(), in_bytes_ ? 0 : 1);
}

// Hands the snapshot's changes on to the next detailed one, whose own are newer.
void SnapshotSeries::Drop(size_t index) {
  Entry older = std::move(entries_[index]);
  const auto later = entries_.erase(entries_.begin() + static_cast<ptrdiff_t>(index));
  if (older.changes.empty()) return;
  const auto heir = std::find_if(later, entries_.end(), [](const Entry& entry) {
    return entry.snapshot.kind != SnapshotKind::kEmpty;
  });
  if (heir == entries_.end()) {
    for (const Holding& change : older.changes) accounts_.MarkChanged(change.sample);
    return;
  }
  older.changes.insert(older.changes.end(), heir->changes.begin(), heir->changes.end());
  heir->changes = std::move(older.changes);
  heir->distinct = std::max(heir->distinct, older.distinct);
  if (heir->changes.size() > heir->distinct * 5 / 4) RemoveRepeats(*heir);
}

void SnapshotSeries::RemoveRepeats(Entry& entry) const {
  std::vector<bool> seen(accounts_.size());
  std::ranges::reverse(entry.changes);
  std::erase_if(entry.changes, [&](const Holding& change) {
    const bool repeated = seen[change.sample];
    seen[change.sample] = true;
    return repeated;
  });
  entry.changes.shrink_to_fit();
  entry.distinct = entry.changes.size();
}

// A gap between two snapshots that are never culled would never widen, so it does not count.
uint64_t SnapshotSeries::SmallestGap() const {
  const auto is_kept = [&](size_t i) {
    return i == 0 || i + 1 == entries_.size() || entries_[i].snapshot.kind == SnapshotKind::kPeak;
  };
  uint64_t smallest = clock_ / Tick();
  for (size_t i = 1; i < entries_.size(); ++i) {
    if (is_kept(i - 1) && is_kept(i)) continue;
    smallest = std::min(smallest, entries_[i].snapshot.time - entries_[i - 1].snapshot.time);
  }
  return smallest;
}

void SnapshotSeries::Describe(Timeline& timeline) const {
  timeline.options = options_;
  timeline.snapshots_taken = taken_;
  timeline.cullings = cullings_;
  const std::vector<StackHeap> stacks = accounts_.Stacks();
  std::vector<uint64_t> held(stacks.size());
  for (const Entry& entry : entries_) {
    for (const auto& [stack, bytes] : entry.changes) held[stack] = bytes;
    Snapshot& snapshot = timeline.snapshots.emplace_back(entry.snapshot);
    if (snapshot.kind != SnapshotKind::kEmpty) snapshot.holdings = NonZeroHoldings(held);
  }
  // A burst of events may have ended before the next snapshot was due. By the clock, the timeline
  // ends with the heap as it is; by bytes it stays comparable with massif's, row for row.
  if (in_bytes_ || entries_.back().snapshot.useful_bytes == accounts_.total()) return;
  std::ranges::transform(stacks, held.begin(), &StackHeap::inuse_space);
  timeline.snapshots.push_back(Present(SnapshotKind::kDetailed));
  timeline.snapshots.back().holdings = NonZeroHoldings(held);
  ++timeline.snapshots_taken;
}

}  // namespace profd
