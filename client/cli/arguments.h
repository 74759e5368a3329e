#pragma once

// The values that options take. Each parser throws a UsageError that shows a good value.

#include <cstdint>
#include <string_view>

#include "common/units.h"

namespace profd {

uint32_t ParseCount(std::string_view text);

int32_t ParsePid(std::string_view text);

// Whether a SOURCE is a PID or a recording's ID, and so not a file.
bool NamesRecording(std::string_view source);

}  // namespace profd
