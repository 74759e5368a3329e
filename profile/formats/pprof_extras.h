#pragma once

// The message that holds what pprof has no place for: provenance, processes, threads, sizes,
// timelines and warnings.

#include <string>
#include <string_view>

#include "profile/limits.h"
#include "profile/profile.h"

namespace profd {

std::string EncodeExtras(const Profile& profile);

// Checks every ID against the profile, which will have `sample_count` samples.
void DecodeExtras(std::string_view message, size_t sample_count, ReadingBudget& budget,
                  Profile& profile);

}  // namespace profd
