#pragma once

#include <doctest/doctest.h>

#include <string>

#include "tests/support/daemon.h"

namespace profd::test {

inline const Args kInject = {"--inject", "--freq", "0"};

inline std::string LibraryUnderTest() { return BuildPath("lib/profd/libprofd_preload.so"); }

// Has `waiter` or `storm` allocate once more.
inline void RunRound(Child& program) {
  Go(program);
  program.AwaitLine("done");
}

inline void CheckExactRound(const JsonReport& report, const std::string& function = "Allocate") {
  INFO(report.text);
  CHECK(report.Self(function) == 1000);
  CHECK(report.total == 1000);
  CHECK(report.accuracy == "exact");
}

inline std::string MapsOf(const Child& program) {
  return ReadFile("/proc/" + std::to_string(program.pid()) + "/maps");
}

inline bool HasSession(const Child& program) {
  return Contains(MapsOf(program), "/dev/zero (deleted)");
}

}  // namespace profd::test
