#pragma once

#include <optional>

#include "daemon/model/traced_process.h"
#include "preload/layout.h"

namespace profd {

// Answers the library's questions about code that has no .eh_frame entry, from the daemon's own
// tables. A thread of the process waits for each answer.
class RuleService {
 public:
  RuleService(channel::Header& region, channel::Layout layout, TracedProcess& traced)
      : region_(region), layout_(layout), traced_(traced) {}

  // False if there was no question.
  bool Serve();

 private:
  unwind_rule Answer(uint64_t question);

  channel::Header& region_;
  channel::Layout layout_;
  TracedProcess& traced_;
  std::optional<uint64_t> unloads_;
};

}  // namespace profd
