#include "profile/processes.h"

#include <set>

namespace profd {

uint64_t CountProcesses(const Profile& profile) {
  std::set<int32_t> pids;
  for (const Process& process : profile.processes) pids.insert(process.pid);
  pids.erase(0);
  return pids.size() + profile.provenance.unlisted_processes;
}

std::vector<int64_t> SumByProcess(const Profile& profile, const Metric& metric) {
  std::vector<int64_t> sums(profile.processes.size());
  for (SampleId id = 0; id < profile.samples.size(); ++id) {
    sums[profile.threads[profile.samples[id].thread].process] += metric.values[id];
  }
  return sums;
}

}  // namespace profd
