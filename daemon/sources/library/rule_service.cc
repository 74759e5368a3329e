#include "daemon/sources/library/rule_service.h"

#include <algorithm>
#include <span>
#include <utility>

#include "common/clock.h"
#include "daemon/sources/library/waiting.h"

namespace profd {

bool RuleService::Serve() {
  if (!region_.asked.load() || !region_.asked.exchange(false)) return false;
  const uint32_t used = std::min(region_.lanes_used.load(), layout_.lanes());
  for (channel::LaneHeader& lane : std::span(region_.lanes.data(), used)) {
    const uint64_t question = lane.question.load();
    if (question == 0) continue;
    lane.answer.store(Answer(question));
    lane.question.store(0);
    lane.answers.fetch_add(1);
    FutexWake(lane.answers);
  }
  return true;
}

unwind_rule RuleService::Answer(uint64_t question) {
  const uint64_t unloads = question >> channel::kQuestionUnloadsShift;
  const uint64_t address = question - (unloads << channel::kQuestionUnloadsShift);
  // The kernel's report of another file at this address may not have been read yet.
  const bool wants_scan = address == channel::kAskForScan;
  if (std::exchange(unloads_, unloads) != unloads || wants_scan) traced_.Rescan();
  if (wants_scan) return {};
  const int64_t now = Now();
  const std::optional<Mapping> mapping = traced_.FindMapping(address, now, now);
  return mapping ? traced_.RuleAt(*mapping, address) : unwind_rule{};
}

}  // namespace profd
