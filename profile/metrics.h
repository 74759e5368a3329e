#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace profd {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kSamples = "samples";
inline constexpr std::string_view kCycles = "cycles";
inline constexpr std::string_view kPageFaults = "page_faults";
inline constexpr std::string_view kAllocObjects = "alloc_objects";
inline constexpr std::string_view kAllocSpace = "alloc_space";
inline constexpr std::string_view kInuseObjects = "inuse_objects";
inline constexpr std::string_view kInuseSpace = "inuse_space";
inline constexpr std::string_view kPeakSpace = "peak_space";
inline constexpr std::string_view kTempObjects = "temp_objects";
inline constexpr std::string_view kCalls = "calls";

inline constexpr std::string_view kNanosecondsUnit = "nanoseconds";
inline constexpr std::string_view kCountUnit = "count";
inline constexpr std::string_view kBytesUnit = "bytes";

// The unit of one of the metrics above; "count" for any other.
std::string_view UnitOf(std::string_view metric);

// Whether the metric's stacks are those of allocations.
bool IsHeapMetric(std::string_view metric);

// Whether the metric comes from the sampling event.
bool IsCpuMetric(std::string_view metric);

// Null if the profile lacks it.
const Metric* FindMetric(const Profile& profile, std::string_view name);

// The named metric, or for an empty name the most telling one. Throws an Error that says why a
// metric is missing, and how to record it.
const Metric& ChooseMetric(const Profile& profile, std::string_view name);

int64_t Total(const Metric& metric);

// Only our own recordings do.
bool MarksIncompleteStacks(const Profile& profile);

// The share of the metric, from 0 to 1, on stacks that reach their outermost frame.
double CompleteShare(const Profile& profile, const Metric& metric);

// Samples to a second of CPU time; 0 if unknown.
double RealSamplingRate(const Profile& profile);

// exact, sampled or partial.
std::string_view AccuracyName(Accuracy accuracy);

bool Concerns(const Warning& warning, std::string_view metric);
std::vector<std::string> WarningsAbout(const Profile& profile, std::string_view metric);

}  // namespace profd
