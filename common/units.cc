#include "common/units.h"

#include <strings.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "common/error.h"

namespace profd {
namespace {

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
                                                      {"GiB", 0x1p30},
                                                      {"T", 0x1p40},
                                                      {"TB", 0x1p40},
                                                      {"TiB", 0x1p40}});
constexpr auto kPercentSuffixes = std::to_array<Suffix>({{"", 1}, {"%", 1}});

// Takes one number and its suffix off the front.
std::optional<double> TakeQuantity(std::string_view& text, std::span<const Suffix> suffixes) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  text.remove_prefix(end - text.begin());
  const std::string name(text.substr(0, text.find_first_of("0123456789")));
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

}  // namespace

void ThrowNot(std::string_view text, const std::string& expected) {
  throw UsageError("'" + std::string(text) + "' is not " + expected);
}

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

double ParsePercent(std::string_view text) {
  return ParseQuantity(text, kPercentSuffixes, "a percentage, such as 5 or 0.5%");
}

}  // namespace profd
