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

// These two are for sums made elsewhere, as by ClickHouse. `having` of the `parts` profiles had the
// metric.
void AddProvenance(const Provenance& part, bool first, Provenance& sum);
void NoteMerged(Metric& metric, size_t having, size_t parts, std::vector<Warning>& warnings);

}  // namespace profd
