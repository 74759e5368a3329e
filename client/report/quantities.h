#pragma once

// Numbers for people to read.

#include <cstdint>
#include <string>
#include <string_view>

namespace profd {

std::string ShowCount(int64_t count);       // 1,234,567
std::string ShowBytes(int64_t bytes);       // 1.18 MiB
std::string ShowTime(int64_t nanoseconds);  // 1.23 ms
std::string ShowQuantity(int64_t value, std::string_view unit);
std::string ShowCounted(int64_t count, std::string_view noun);  // 1 block, 2 blocks

// Never rounds a nonzero share to 0.0%, or a partial one to 100.0%.
std::string ShowPercent(double fraction);
std::string ShowShare(int64_t part, int64_t whole);

// Returns 0 if `whole` is 0.
double Fraction(int64_t part, int64_t whole);

}  // namespace profd
