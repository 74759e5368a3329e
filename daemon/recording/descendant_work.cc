#include "daemon/recording/descendant_work.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "daemon/base/proc.h"
#include "profile/warning_codes.h"

namespace profd {

DescendantWork::CpuTimes DescendantWork::Read(const std::vector<pid_t>& recorded) {
  CpuTimes times;
  for (const pid_t pid : WithDescendants(recorded)) {
    (std::ranges::count(recorded, pid) > 0 ? times.own : times.descendants) += ReadCpuTime(pid);
    times.descendants += ReadCpuTimeOfReapedChildren(pid);
  }
  return times;
}

void DescendantWork::Begin(std::vector<pid_t> recorded) {
  const CpuTimes times = Read(recorded);
  const std::lock_guard lock(mutex_);
  recorded_ = std::move(recorded);
  first_ = highest_ = times;
}

void DescendantWork::Measure() {
  std::unique_lock lock(mutex_);
  const std::vector<pid_t> recorded = recorded_;
  lock.unlock();
  const CpuTimes times = Read(recorded);
  lock.lock();
  highest_ = {std::max(highest_.own, times.own), std::max(highest_.descendants, times.descendants)};
}

std::optional<Caveat> DescendantWork::Verdict() const {
  constexpr int64_t kLeastTime = 50 * kMillisecond;
  constexpr int64_t kLeastPercent = 20;
  const std::lock_guard lock(mutex_);
  const int64_t theirs = highest_.descendants - first_.descendants;
  const int64_t percent = 100 * theirs / std::max<int64_t>(1, theirs + highest_.own - first_.own);
  if (theirs < kLeastTime || percent < kLeastPercent) return std::nullopt;
  return Caveat{.code = warning_code::kChildrenNotRecorded,
                .text = fmt::format("child processes used {}% of the CPU time, and are not in this "
                                    "recording; attach with --children",
                                    percent)};
}

}  // namespace profd
