#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "common/clock.h"

namespace profd {

// Spaces out the attempts at something that may fail for a while, or for ever.
class Retry {
 public:
  bool IsDue() const { return Now() >= due_at_; }
  // Why the last attempt failed. Empty if it did not.
  const std::string& failure() const { return failure_; }

  // A process waits during an attempt, so the slower an attempt is, the later it is repeated.
  void NoteFailure(std::string reason, int64_t began) {
    constexpr int64_t kWaitPerTimeSpent = 20;
    constexpr int64_t kLongestStep = 600 * kSecond;
    failure_ = std::move(reason);
    due_at_ = Now() + std::max(step_, (Now() - began) * kWaitPerTimeSpent);
    step_ = std::min(kLongestStep, 2 * step_ + 100 * kMillisecond);
  }

 private:
  std::string failure_;
  int64_t due_at_ = 0;
  int64_t step_ = 0;
};

}  // namespace profd
