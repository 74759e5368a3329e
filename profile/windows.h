#pragma once

// Counts that uprobes saw only in short windows. The probes slow the program while a window is
// open, so no total can be derived from them. They give each row's share, and nothing more.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace profd {

bool HasOnlyShares(const Profile& profile, std::string_view metric);

// Whether the metric's total lacks the profiles or processes that had only windows.
bool LacksWindowedParts(const Profile& profile, std::string_view metric);

// The part of the time in which the metric's events were seen, from 0 to 1. Nothing if the profile
// does not say.
std::optional<double> ObservedShare(const Profile& profile, std::string_view metric);

// For a profile from whose `metrics` the counts of windows have been taken out. It replaces what
// the provenance and the warnings say of windows with a warning of that.
void NoteWindowsLeftOut(Profile& profile, const std::vector<std::string>& metrics);

// Removes the metrics that have only shares, for a reader that would take them for totals.
void LeaveOutWindows(Profile& profile);

}  // namespace profd
