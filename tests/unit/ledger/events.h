#pragma once

#include <vector>

#include "daemon/model/heap/ledger.h"

namespace profd::test {

using Kind = HeapEvent::Kind;
using Events = std::vector<HeapEvent>;

inline HeapEvent Malloc(uint64_t address, uint64_t size, StackId stack = 0, int32_t tid = 1) {
  return {.address = address, .size = size, .stack = stack, .tid = tid};
}

inline HeapEvent Event(Kind kind, uint64_t address = 0, int32_t tid = 1) {
  return {.address = address, .tid = tid, .kind = kind};
}

inline HeapEvent Free(uint64_t address, int32_t tid = 1) {
  return Event(Kind::kFree, address, tid);
}

inline HeapEvent ReallocEnd(uint64_t address, uint64_t size, StackId stack = 0) {
  return {.address = address, .size = size, .stack = stack, .tid = 1, .kind = Kind::kReallocEnd};
}

inline constexpr StackId kIgnoredStack = 7;

inline std::optional<SampleId> SameNumber(StackId stack) { return stack; }

// Unlike the ledger's own report, this one has the holdings in its timeline.
inline LedgerReport Replay(const Events& events,
                           const TimelineOptions& options = {.time_unit = TimeUnit::kBytes},
                           const std::shared_ptr<RecordingBudget>& budget = nullptr) {
  const auto is_ignored = [](StackId stack) { return stack == kIgnoredStack; };
  Ledger ledger(options, is_ignored, budget);
  ledger.Apply(events);
  ledger.Close();
  LedgerReport report = ledger.Report();
  report.timeline = TimelineWithHoldings(report, SameNumber);
  return report;
}

}  // namespace profd::test
