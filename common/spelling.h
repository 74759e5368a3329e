#pragma once

// Converts an enumeration to and from its names in flags, config files, messages and JSON. The
// enumeration declares them once, in the order of its values, as a function Spellings(Enum).

#include <cstddef>
#include <optional>
#include <string_view>

namespace profd {

template <typename Enum>
constexpr const char* Spelling(Enum value) {
  return Spellings(value).at(static_cast<size_t>(value));
}

template <typename Enum>
constexpr std::optional<Enum> FromSpelling(std::string_view text) {
  const auto names = Spellings(Enum{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (text == names.at(i)) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace profd
