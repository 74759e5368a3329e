#pragma once

#include <toml++/toml.h>

#include <functional>
#include <string>
#include <vector>

#include "common/error.h"

namespace profd {

// An error in the config file. Its message already names the file and line.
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

// Reads each key that is present. Throws a ConfigError for an unknown key, a missing required key
// or a bad value.
void ReadConfigTable(const toml::node& node, const std::string& title,
                     const std::vector<ConfigKey>& keys);

// A string, or a whole number's digits.
std::string ConfigText(const toml::node& node);

}  // namespace profd
