#include "client/report/quantities.h"

#include <fmt/format.h>

#include <cmath>
#include <initializer_list>

#include "profile/metrics.h"

namespace profd {
namespace {

std::string ShowScaled(int64_t value, double step, std::initializer_list<const char*> units) {
  auto scaled = static_cast<double>(value);
  const auto* unit = units.begin();
  for (; std::round(std::abs(scaled)) >= step && unit + 1 != units.end(); ++unit) scaled /= step;
  const double size = std::abs(scaled);
  if (unit == units.begin() || size >= 99.95) return fmt::format("{:.0f} {}", scaled, *unit);
  return fmt::format("{:.{}f} {}", scaled, size >= 9.995 ? 1 : 2, *unit);
}

}  // namespace

std::string ShowCount(int64_t count) {
  std::string text = std::to_string(count);
  const size_t sign = count < 0 ? 1 : 0;
  for (size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string ShowBytes(int64_t bytes) {
  return ShowScaled(bytes, 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"});
}

std::string ShowTime(int64_t nanoseconds) {
  return ShowScaled(nanoseconds, 1000, {"ns", "us", "ms", "s"});
}

std::string ShowQuantity(int64_t value, std::string_view unit) {
  if (unit == kNanosecondsUnit) return ShowTime(value);
  return unit == kBytesUnit ? ShowBytes(value) : ShowCount(value);
}

std::string ShowCounted(int64_t count, std::string_view noun) {
  return ShowCount(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string ShowPercent(double fraction) {
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  if (fraction > 0.999 && fraction < 1) return "99.9%";
  return fmt::format("{:.1f}%", fraction * 100);
}

std::string ShowShare(int64_t part, int64_t whole) { return ShowPercent(Fraction(part, whole)); }

double Fraction(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace profd
