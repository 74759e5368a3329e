#pragma once

// The values that options take. Each parser throws a UsageError that shows a good value.

#include <cstdint>
#include <string_view>

namespace profd {

// "500ms", "1.5s", "2m", "1h30m", "7d", or seconds with no unit; gives nanoseconds above 0.
int64_t ParseDuration(std::string_view text);

// "4096", "512K", "512KiB", "1M". Units are powers of 1024.
uint64_t ParseByteCount(std::string_view text);

uint32_t ParseCount(std::string_view text);

// "5" or "5%".
double ParsePercent(std::string_view text);

int32_t ParsePid(std::string_view text);

// Whether a SOURCE is a PID or a recording's ID, and so not a file.
bool NamesRecording(std::string_view source);

}  // namespace profd
