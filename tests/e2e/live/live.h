#pragma once

#include <doctest/doctest.h>

#include <string>

#include "tests/support/daemon.h"

namespace profd::test {

// A part may run across the break of a wrapped line.
inline void CheckHas(std::string text, const Args& parts) {
  for (size_t at = 0; (at = text.find("\n  ", at)) != std::string::npos;) text.replace(at, 3, " ");
  for (const std::string& part : parts) {
    CHECK_MESSAGE(Contains(text, part), part, " is not in:\n", text);
  }
}

// A running programs/family.c.
class Family : public Child {
 public:
  explicit Family(const ChildOptions& options = {}) : Child({Program("family")}, options) {
    AwaitReady(*this);
  }

  void Do(const std::string& order) {
    Write(order + "\n");
    AwaitLine("done");
  }
};

// A running programs/keeper.c. It begins its rounds at Go.
class Keeper : public Child {
 public:
  explicit Keeper(const Args& arguments = {}) : Child(Concat({Program("keeper")}, arguments)) {
    AwaitReady(*this);
  }
};

// The number after the first `"key":` in a JSON report.
inline double JsonNumber(const std::string& json, const std::string& key) {
  const size_t at = json.find('"' + key + "\":");
  REQUIRE_MESSAGE(at != std::string::npos, key, " is not in:\n", json);
  return std::stod(json.substr(at + key.size() + 3));
}

}  // namespace profd::test
