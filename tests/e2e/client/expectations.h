#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "tests/support/daemon.h"

namespace profd::test {

inline void CheckRefusal(const Outcome& outcome, int status, const std::string& remedy) {
  INFO(outcome.err);
  CHECK(outcome.status == status);
  CHECK(outcome.out.empty());
  CHECK(outcome.err.starts_with("profctl: "));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
  CHECK(Contains(outcome.err, remedy));
}

// A profctl that finds no daemon.
inline Args Alone(const Args& arguments) {
  return Concat({ProfctlPath(), "--socket", "/nonexistent/profd.sock"}, arguments);
}

inline bool HasLine(const std::string& text, const std::string& start, const std::string& part) {
  const size_t line = ("\n" + text).find("\n" + start);
  return line != std::string::npos &&
         Contains(text.substr(line, text.find('\n', line) - line), part);
}

}  // namespace profd::test
