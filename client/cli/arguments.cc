#include "client/cli/arguments.h"

#include <charconv>

namespace profd {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
template <typename Integer>
bool ReadWholeNumber(std::string_view text, Integer& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

}  // namespace

uint32_t ParseCount(std::string_view text) {
  uint32_t count = 0;
  if (!ReadWholeNumber(text, count)) ThrowNot(text, "a whole number from 0 to 4294967295");
  return count;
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
