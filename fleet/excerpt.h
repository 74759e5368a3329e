#pragma once

#include <span>

#include "profile/profile.h"

namespace profd {

// Returns a profile of only these samples, without the names, processes and timelines that they do
// not use.
Profile Excerpt(const Profile& whole, std::span<const SampleId> samples);

}  // namespace profd
