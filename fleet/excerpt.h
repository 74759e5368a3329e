#pragma once

#include <span>

#include "profile/profile.h"

namespace profd {

// A profile of these samples, with no name, process or timeline that only the others need.
Profile Excerpt(const Profile& whole, std::span<const SampleId> samples);

}  // namespace profd
