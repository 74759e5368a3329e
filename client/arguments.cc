#include "client/arguments.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>
#include <string>

#include "common/error.h"

namespace profd {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr double kLargestQuantity = 1e18;

struct Suffix {
  const char* name;
  double factor;
};

constexpr auto kTimeSuffixes = std::to_array<Suffix>({{"", 1e9},
                                                      {"ms", 1e6},
                                                      {"s", 1e9},
                                                      {"m", 60e9},
                                                      {"min", 60e9},
                                                      {"h", 3600e9},
                                                      {"d", 86400e9}});
constexpr auto kByteSuffixes = std::to_array<Suffix>({{"", 1},
                                                      {"B", 1},
                                                      {"K", 0x1p10},
                                                      {"KB", 0x1p10},
                                                      {"KiB", 0x1p10},
                                                      {"M", 0x1p20},
                                                      {"MB", 0x1p20},
                                                      {"MiB", 0x1p20},
                                                      {"G", 0x1p30},
                                                      {"GB", 0x1p30},
                                                      {"GiB", 0x1p30}});
constexpr auto kPercentSuffixes = std::to_array<Suffix>({{"", 1}, {"%", 1}});

[[noreturn]] void ThrowNot(std::string_view text, const std::string& expected) {
  throw UsageError("'" + std::string(text) + "' is not " + expected);
}

// Takes one number and its suffix off the front.
std::optional<double> TakeQuantity(std::string_view& text, std::span<const Suffix> suffixes) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  text.remove_prefix(end - text.begin());
  const std::string name(text.substr(0, text.find_first_of(kDecimalDigits)));
  text.remove_prefix(name.size());
  for (const Suffix& suffix : suffixes) {
    if (strcasecmp(suffix.name, name.c_str()) == 0) return number * suffix.factor;
  }
  return std::nullopt;
}

double ParseQuantity(std::string_view text, std::span<const Suffix> suffixes,
                     const std::string& expected) {
  std::string_view rest = text;
  const auto quantity = TakeQuantity(rest, suffixes);
  if (!quantity || !rest.empty() || *quantity > kLargestQuantity) ThrowNot(text, expected);
  return *quantity;
}

template <typename Integer>
bool ReadWholeNumber(std::string_view text, Integer& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

}  // namespace

int64_t ParseDuration(std::string_view text) {
  double total = 0;
  for (std::string_view rest = text; !rest.empty() && !std::isnan(total);) {
    total += TakeQuantity(rest, kTimeSuffixes).value_or(NAN);
  }
  if (total >= 1 && total <= kLargestQuantity) return std::llround(total);
  ThrowNot(text, "a duration above zero, such as 500ms, 10s or 1m30s");
}

uint64_t ParseByteCount(std::string_view text) {
  return std::llround(ParseQuantity(text, kByteSuffixes, "a size, such as 4096 or 512KiB"));
}

uint32_t ParseCount(std::string_view text) {
  uint32_t count = 0;
  if (!ReadWholeNumber(text, count)) ThrowNot(text, "a whole number from 0 to 4294967295");
  return count;
}

double ParsePercent(std::string_view text) {
  return ParseQuantity(text, kPercentSuffixes, "a percentage, such as 5 or 0.5%");
}

int32_t ParsePid(std::string_view text) {
  int32_t pid = 0;
  if (!ReadWholeNumber(text, pid) || pid <= 0) ThrowNot(text, "a PID; pidof finds one by name");
  return pid;
}

bool NamesRecording(std::string_view source) {
  if (source.starts_with('r')) source.remove_prefix(1);
  return !source.empty() && source.find_first_not_of(kDecimalDigits) == std::string_view::npos;
}

}  // namespace profd
