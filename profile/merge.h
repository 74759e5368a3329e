#pragma once

#include <memory>
#include <vector>

#include "profile/profile.h"

namespace profd {

// The sum of one or more profiles. A metric that only some of them have is partial.
Profile MergeProfiles(std::vector<Profile> profiles);

// Merges profiles one at a time, for when they do not all fit in memory.
class ProfileMerger {
 public:
  ProfileMerger();
  ~ProfileMerger();

  void Add(Profile part);
  // The merger must not be used afterwards.
  Profile Finish();

 private:
  class Sum;
  std::unique_ptr<Sum> sum_;
};

// The merged profiles that have one metric.
struct MetricCoverage {
  void Add(size_t profiles, int64_t their_duration_ns);

  size_t parts = 0;
  int64_t duration_ns = 0;
};

// These two are for sums made elsewhere, as by ClickHouse. `metric` is one of the sum's.
void AddProvenance(const Provenance& part, bool first, Provenance& sum);
void NoteMerged(Metric& metric, MetricCoverage having, size_t parts, Profile& sum);

}  // namespace profd
