#pragma once

#include <string>

#include "tests/support/daemon.h"

namespace profd::test {

inline std::string LibraryUnderTest() { return BuildPath("lib/profd/libprofd_preload.so"); }

// Has `waiter` or `storm` allocate once more.
inline void RunRound(Child& program) {
  Go(program);
  program.AwaitLine("done");
}

inline std::string MapsOf(const Child& program) {
  return ReadFile("/proc/" + std::to_string(program.pid()) + "/maps");
}

inline bool HasSession(const Child& program) {
  return Contains(MapsOf(program), "/dev/zero (deleted)");
}

}  // namespace profd::test
