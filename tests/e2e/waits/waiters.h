#pragma once

#include <doctest/doctest.h>

#include <string>

#include "tests/support/daemon.h"

namespace profd::test {

// A running programs/waiters.cc, or its like.
class Waiters : public Child {
 public:
  explicit Waiters(const Args& command, const ChildOptions& options = {})
      : Child(command, options) {
    AwaitReady(*this);
  }
};

inline Recorded RecordWaits(const DaemonClient& daemon, pid_t pid, const std::string& duration,
                            const Args& more = {}) {
  const std::string file = daemon.dir().File("waits.pb.gz");
  daemon.ProfctlOk(Concat(
      {"attach", std::to_string(pid), "--wall", "--heap=off", "--duration", duration, "-o", file},
      more));
  return {daemon.socket(), file};
}

// The sum over the stacks that pass through a frame with `function` in its name, and end in the
// cause.
inline int64_t WaitedIn(const FoldedStacks& waits, const std::string& function,
                        const std::string& cause) {
  int64_t sum = 0;
  for (const auto& [stack, time] : waits.stacks) {
    if (Contains(stack, function) && stack.ends_with("[wait: " + cause + "]")) sum += time;
  }
  return sum;
}

// Under emulation the first pass is slow, so threads' lives differ, and each nap ends in a long
// wait for a CPU.
inline void CheckCauses(const Recorded& recorded, bool is_emulated = false) {
  const double tolerance = is_emulated ? 0.05 : 0.01;
  const FoldedStacks waits = recorded.Folded("wait");
  INFO(waits.text);
  const int64_t life = recorded.Json("wall", {"--by-thread"}).SelfContaining("ReadSocket");
  const auto share = [&](const std::string& function, const std::string& cause) {
    return static_cast<double>(WaitedIn(waits, function, cause)) / static_cast<double>(life);
  };
  CHECK(share("ReadSocket()", "network") == doctest::Approx(1).epsilon(tolerance));
  CHECK(share("ReadPipe()", "network") == doctest::Approx(2).epsilon(tolerance));
  CHECK(share("LockFile()", "lock") == doctest::Approx(1).epsilon(tolerance));
  CHECK(share("AwaitWork()", "idle") == doctest::Approx(40).epsilon(tolerance));
  CHECK(share("AwaitThread()", "idle") == doctest::Approx(1).epsilon(tolerance));
  CHECK(share("AwaitEvents()", "idle") == doctest::Approx(1).epsilon(tolerance));
  CHECK(share("Nap()", "sleep") > (is_emulated ? 0.1 : 0.5));
  CHECK(share("Nap()", "sleep") + share("Nap()", "cpu") > 0.5);
  std::string deep = "Descend(int)";
  for (int depth = 0; depth < 200; ++depth) deep += ";Descend(int)";
  CHECK(static_cast<double>(waits.Through(deep + ";ReadPipe()")) >
        (1 - tolerance) * static_cast<double>(life));
  CHECK(waits.Complete() > waits.total * 99 / 100);
}

// `waiter` and `holder` are parts of functions' names.
inline void CheckHeldBy(const Recorded& recorded, const std::string& waiter,
                        const std::string& holder) {
  const int64_t waited = WaitedIn(recorded.Folded("wait"), waiter, "lock");
  const JsonReport blocking = recorded.Json("blocking", {"--own-code"});
  INFO(blocking.text);
  CHECK(waited > 0);
  CHECK(blocking.SelfContaining(holder) > waited * 8 / 10);
  CHECK(blocking.SelfContaining(holder) < waited * 12 / 10);
}

}  // namespace profd::test
