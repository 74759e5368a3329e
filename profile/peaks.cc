#include "profile/peaks.h"

#include "profile/metrics.h"
#include "profile/processes.h"

namespace profd {

Peaks FindPeaks(const Profile& profile) {
  const Metric* metric = FindMetric(profile, kPeakSpace);
  if (metric == nullptr) return {};
  // One recording of one process has one timeline.
  std::vector<size_t> recordings(profile.processes.size());
  for (const Timeline& timeline : profile.timelines) ++recordings[timeline.process];
  const std::vector<int64_t> bytes = SumByProcess(profile, *metric);
  Peaks peaks{.sum = Total(*metric)};
  for (ProcessId process = 0; process < bytes.size(); ++process) {
    if (bytes[process] == 0) continue;
    if (recordings[process] != 1) return {.sum = peaks.sum, .known = false};
    ++peaks.count;
    if (bytes[process] <= peaks.largest) continue;
    peaks.largest = bytes[process];
    peaks.largest_process = process;
  }
  return peaks;
}

std::string NameSumOfPeaks(const Peaks& peaks) {
  return peaks.known ? "sum of " + std::to_string(peaks.count) + " peaks" : "sum of peaks";
}

}  // namespace profd
