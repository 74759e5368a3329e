#pragma once

// The rig of this suite. A real Profiler, with real workers, is fed made-up events:
//
//   Replay replay;
//   FakeProcess& process = replay.Start();
//   process.Sample("AB");
//   CHECK(replay.Report(process).Stacks("samples") == Sums{{"AB", 1}});

#include <doctest/doctest.h>

#include <deque>
#include <map>
#include <string>

#include "common/clock.h"
#include "daemon/recording/profiler.h"
#include "profile/profile.h"
#include "profile/warning_codes.h"
#include "tests/support/child.h"
#include "tests/support/files.h"
#include "tests/unit/replay/fake_process.h"

namespace profd::test {

// By stack. A whole one is spelt as FakeProcess takes it; in any other the frames that are no
// letters keep their names, as in "[truncated]B".
struct Sums : std::map<std::string, int64_t> {
  using map::map;
};
inline const std::string kLostStack = "[truncated][unknown]";
doctest::String toString(const Sums& sums);  // NOLINT(readability-identifier-naming): doctest's.

// A recording's profile.
struct Replayed {
  // These throw if the metric is absent.
  Sums Stacks(std::string_view metric) const;
  // By the last character of the stack, which for [unknown] is ']'.
  Sums Leaves(std::string_view metric) const;
  int64_t Total(std::string_view metric) const;
  Accuracy AccuracyOf(std::string_view metric) const;

  bool Warns(WarningCode code) const;
  // One on each line, for INFO().
  std::string Warnings() const;

  Profile profile;
};

inline const RecordOptions kSamplesOnly{.heap = HeapMode::kOff};
// Also the heap, and the calls of Y and Z.
inline const RecordOptions kAllMetrics{.heap = HeapMode::kExact,
                                       .heap_source = HeapSource::kUprobes,
                                       .max_overhead = 100,
                                       .count_calls = {"Y", "Z"}};

// Only one may exist at a time, since it replaces /proc for the whole test program.
class Replay {
 public:
  explicit Replay(uint64_t memory_limit = uint64_t{4} << 30);
  ~Replay();

  FakeKernel& kernel() { return kernel_; }
  const CodeCopy& NewCode();
  // A new process, in a recording of its own that follows its children. Those that are given no
  // code share one file.
  FakeProcess& Start(const RecordOptions& options = kSamplesOnly, const CodeCopy* code = nullptr);
  // No real process has it.
  pid_t NewPid() { return ++last_pid_; }

  // These mean the latest recording that began with the process, and throw if there is none.
  Replayed Report(const FakeProcess& process);
  RecordingInfo Detach(const FakeProcess& process);
  RecordingInfo AttachAgain(FakeProcess& process, const RecordOptions& options = kSamplesOnly);
  // It also has the daemon read all that was sent so far.
  std::vector<RecordingInfo> List();

  // Moves the daemon's clock on, and waits until it has done a turn of its loop since. A worker
  // that is busy meanwhile loses that much of its time limit.
  void SkipTime(int64_t nanoseconds);

 private:
  Answer Serve(const Request& request);

  const TempDir dir_;
  std::deque<CodeCopy> code_;
  // The daemon takes a pidfd of a process that it is given, so each of those needs a real PID.
  std::deque<Child> stand_ins_;
  std::deque<FakeProcess> processes_;
  std::map<pid_t, std::string> recordings_;
  pid_t last_pid_ = 1 << 22;
  FakeKernel kernel_;
  std::optional<Profiler> profiler_;
};

}  // namespace profd::test
