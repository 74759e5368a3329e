#pragma once

// Quantities as people type them. Each parser throws a UsageError that shows a good value.

#include <cstdint>
#include <string>
#include <string_view>

namespace profd {

// "500ms", "1.5s", "2m", "1h30m", "7d", or seconds with no unit; gives nanoseconds above 0.
int64_t ParseDuration(std::string_view text);

// "4096", "512K", "512KiB", "1M". Units are powers of 1024.
uint64_t ParseByteCount(std::string_view text);

// "5" or "5%".
double ParsePercent(std::string_view text);

// Throws "'TEXT' is not EXPECTED".
[[noreturn]] void ThrowNot(std::string_view text, const std::string& expected);

}  // namespace profd
