#pragma once

#include <string>

#include "profile/profile.h"

namespace profd {

// One page that needs no other file and no network. The profile is shown as it is: filter and group
// it first. The page holds every metric and opens at `metric`, or if that is empty at the most
// telling one.
std::string RenderHtml(const Profile& profile, const std::string& metric);

// The same for `after`, with each frame and row coloured by its change from `before`.
std::string RenderHtmlDiff(const Profile& before, const Profile& after, const std::string& metric);

}  // namespace profd
