#pragma once

// The field numbers of pprof's profile.proto. Those from 1000 are ours.

#include <cstdint>

namespace profd::pprof {

inline constexpr uint64_t kFormatVersion = 1;
inline constexpr uint32_t kOurField = 1000;

namespace top {
enum : uint32_t {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kComment = 13,
  kDefaultSampleType = 14,
  kVersion = kOurField,
  kExtras = kOurField + 1,
};
}  // namespace top

namespace value_type {
enum : uint32_t { kType = 1, kUnit = 2, kAccuracy = kOurField };
}

namespace sample {
enum : uint32_t { kLocations = 1, kValues = 2, kLabel = 3, kThread = kOurField };
}

namespace label {
enum : uint32_t { kKey = 1, kText = 2, kNumber = 3 };
}

namespace mapping {
enum : uint32_t {
  kId = 1,
  kStart = 2,
  kLimit = 3,
  kOffset = 4,
  kPath = 5,
  kBuildId = 6,
  kHasFunctions = 7,
  kHasFilenames = 8,
  kHasLineNumbers = 9,
  kHasInlineFrames = 10,
  kAllocator = kOurField,
};
}  // namespace mapping

namespace location {
enum : uint32_t { kId = 1, kMapping = 2, kAddress = 3, kLine = 4 };
}

namespace line {
// kFile is present where it is not the function's.
enum : uint32_t { kFunction = 1, kNumber = 2, kFile = kOurField };
}  // namespace line

namespace function {
enum : uint32_t { kId = 1, kName = 2, kSystemName = 3, kFile = 4, kStartLine = 5 };
}

}  // namespace profd::pprof
