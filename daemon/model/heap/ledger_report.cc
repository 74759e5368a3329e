#include "daemon/model/heap/ledger_report.h"

#include <algorithm>

namespace profd {

void AppendSizes(const LedgerReport& report, const SampleOfStack& sample_of,
                 std::vector<SizeCount>& sizes) {
  if (sizes.empty()) sizes.reserve(report.sizes.size());
  for (const StackSizeCount& size : report.sizes) {
    if (const std::optional<SampleId> sample = sample_of(size.stack)) {
      sizes.push_back({*sample, (uint64_t{1} << size.size_class) / 2, size.objects, size.bytes});
    }
  }
}

Timeline TimelineWithHoldings(const LedgerReport& report, const SampleOfStack& sample_of) {
  Timeline timeline = report.timeline;
  std::vector<uint64_t> held(report.stacks.size());
  for (size_t index = 0; index < timeline.snapshots.size(); ++index) {
    Snapshot& snapshot = timeline.snapshots[index];
    if (snapshot.kind == SnapshotKind::kEmpty) continue;
    for (const StackHolding& change : report.changes[index]) held[change.stack] = change.bytes;
    snapshot.holdings.reserve(held.size() - std::ranges::count(held, uint64_t{0}));
    for (StackId stack = 0; stack < held.size(); ++stack) {
      const std::optional<SampleId> sample = held[stack] > 0 ? sample_of(stack) : std::nullopt;
      if (sample) snapshot.holdings.push_back({*sample, held[stack]});
    }
  }
  return timeline;
}

}  // namespace profd
