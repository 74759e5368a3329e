#pragma once

#include <cstdint>
#include <string>

#include "profile/warning.h"

namespace profd {

// Something that the reader of a report must know about its figures.
struct Caveat {
  enum Scope : uint8_t {
    kCpuSamples = 1,
    kAllocations = 2,  // Calls and bytes.
    kLedger = 4,       // In use, peak, temporaries, sizes and the timeline.
    kHeap = kAllocations | kLedger,
    kCallCounts = 8,
    kWaits = 16,
    kResidency = 32,
    kEverything = kCpuSamples | kHeap | kCallCounts | kWaits | kResidency,
  };
  enum class Effect : uint8_t { kNone, kSampled, kPartial, kWithheld };

  WarningCode code;  // One of profile/warning_codes.h.
  Scope scope = kEverything;
  Effect effect = Effect::kNone;
  std::string text;

  bool operator==(const Caveat&) const = default;
};

}  // namespace profd
