#pragma once

// Scheduled profiles as sources: the daemon's store, or with --fleet the fleet's.

#include <optional>
#include <utility>

#include "client/cli/invocation.h"
#include "profile/profile.h"

namespace profd {

// For report. Nothing if no option selects stored profiles.
std::optional<Profile> LoadStored(const Invocation& invocation, const ViewOptions& view);

// For diff. Nothing unless OLD and NEW are each FROM..TO or LABEL=VALUE.
std::optional<std::pair<Profile, Profile>> LoadStoredPair(const Invocation& invocation,
                                                          const ViewOptions& view);

}  // namespace profd
