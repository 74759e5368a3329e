#include "daemon/collection/config_table.h"

#include <algorithm>

#include "profile/text.h"

namespace profd {

ConfigError::ConfigError(const toml::source_region& where, const std::string& what)
    : Error(Printable((where.path ? *where.path : "") + ":" + std::to_string(where.begin.line) +
                      ": " + what)) {}

void ReadConfigTable(const toml::node& node, const std::string& title,
                     const std::vector<ConfigKey>& keys) {
  const toml::table* table = node.as_table();
  if (table == nullptr) throw ConfigError(node.source(), "write this as a table, " + title);
  for (const auto& entry : *table) {
    const std::string name(entry.first.str());
    if (std::ranges::count(keys, name, &ConfigKey::name) > 0) continue;
    std::string known;
    for (const ConfigKey& key : keys) known += (known.empty() ? "" : ", ") + key.name;
    throw ConfigError(entry.second.source(), title + " has no '" + name + "'; it takes " + known);
  }
  for (const ConfigKey& key : keys) {
    const toml::node* value = table->get(key.name);
    if (value == nullptr && key.required) {
      throw ConfigError(node.source(), title + " needs '" + key.name + "'");
    }
    try {
      if (value != nullptr) key.read(*value);
    } catch (const ConfigError&) {
      throw;
    } catch (const Error& error) {
      throw ConfigError(value->source(), key.name + ": " + error.what());
    }
  }
}

std::string ConfigText(const toml::node& node) {
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  const auto* text = node.as_string();
  if (text == nullptr) throw Error("put the value in quotes");
  if (text->get().empty()) throw Error("the value is empty; give one, or drop the line");
  if (std::ranges::any_of(text->get(), [](unsigned char byte) { return byte < ' '; })) {
    throw Error("the value holds a control character; in 'single quotes' a backslash is itself");
  }
  return text->get();
}

}  // namespace profd
