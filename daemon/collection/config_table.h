#pragma once

#include <toml++/toml.h>

#include <functional>
#include <string>
#include <vector>

#include "common/error.h"

namespace profd {

// A mistake whose message names its file and line already.
class ConfigError : public Error {
 public:
  ConfigError(const toml::source_region& where, const std::string& what);
};

// A key that a table may have. Its reader throws an Error for a bad value.
struct ConfigKey {
  std::string name;
  std::function<void(const toml::node&)> read;
  bool required = false;
};

// Reads each key that is there. An unknown or missing key is a ConfigError, as a bad value is.
void ReadConfigTable(const toml::node& node, const std::string& title,
                     const std::vector<ConfigKey>& keys);

// A string, or a whole number's digits.
std::string ConfigText(const toml::node& node);

}  // namespace profd
