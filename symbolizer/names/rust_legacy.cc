#include "symbolizer/names/rust_legacy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <vector>

namespace profd {
namespace {

// Returns an empty string for a control character or an invalid code point.
std::string Utf8Of(uint32_t code) {
  if (code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0xd800 && code < 0xe000) ||
      code > 0x10ffff) {
    return {};
  }
  if (code < 0x80) return {static_cast<char>(code)};
  const int followers = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  std::string text(1, static_cast<char>(0xff80 >> followers | code >> 6 * followers));
  for (int i = followers - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
  return text;
}

// Decodes the text between two dollar signs. Returns an empty string if it is not a valid escape.
std::string RustEscapeText(std::string_view escape) {
  constexpr std::array<std::string_view, 8> kNames = {"SP", "BP", "RF", "LT",
                                                      "GT", "LP", "RP", "C"};
  constexpr std::string_view kSigns = "@*&<>(),";
  if (const auto name = std::ranges::find(kNames, escape); name != kNames.end()) {
    return {kSigns[name - kNames.begin()]};
  }
  if (!escape.starts_with('u')) return {};
  uint32_t code = 0;
  const char* end = escape.data() + escape.size();
  return std::from_chars(escape.data() + 1, end, code, 16).ptr == end ? Utf8Of(code) : "";
}

std::string UnescapeRust(std::string_view part) {
  if (part.starts_with("_$")) part.remove_prefix(1);
  std::string text;
  while (!part.empty()) {
    const size_t close = part.starts_with('$') ? part.find('$', 1) : std::string_view::npos;
    const std::string escaped =
        close == std::string_view::npos ? "" : RustEscapeText(part.substr(1, close - 1));
    if (!escaped.empty()) {
      text += escaped;
      part.remove_prefix(close + 1);
    } else if (part.starts_with("..")) {
      text += "::";
      part.remove_prefix(2);
    } else {
      text += part.front();
      part.remove_prefix(1);
    }
  }
  return text;
}

bool IsRustHash(std::string_view part) {
  return part.size() == 17 && part.front() == 'h' &&
         part.find_first_not_of("0123456789abcdef", 1) == std::string_view::npos;
}

}  // namespace

std::optional<std::string> DemangleLegacyRust(std::string_view symbol) {
  if (!symbol.starts_with("_ZN")) return std::nullopt;
  symbol.remove_prefix(3);
  std::vector<std::string_view> parts;
  while (!symbol.starts_with('E')) {
    size_t length = 0;
    const auto number = std::from_chars(symbol.data(), symbol.data() + symbol.size(), length);
    symbol.remove_prefix(number.ptr - symbol.data());
    if (length == 0 || length > symbol.size()) return std::nullopt;
    parts.push_back(symbol.substr(0, length));
    symbol.remove_prefix(length);
  }
  const bool ends = symbol == "E" || symbol.starts_with("E.");
  if (!ends || parts.size() < 2 || !IsRustHash(parts.back())) return std::nullopt;
  parts.pop_back();
  std::string path;
  for (const std::string_view part : parts) path += (path.empty() ? "" : "::") + UnescapeRust(part);
  return path;
}

}  // namespace profd
