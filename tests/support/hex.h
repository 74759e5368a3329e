#pragma once

#include <string>

namespace profd::test {

// Abseil's has other signatures in Debian 12 and 13.
inline std::string FromHex(const std::string& hex) {
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

}  // namespace profd::test
