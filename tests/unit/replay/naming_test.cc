// Frames are named while recording goes on, and nobody else may wait for that.

#include "tests/unit/replay/replay.h"

namespace profd::test {
namespace {

TEST_CASE("while --ignore-fn waits for a name, the list and other recordings do not") {
  RecordOptions options = kAllMetrics;
  options.ignore_fns = {"B"};
  Replay replay;
  FakeProcess& other = replay.Start(options);
  const CodeCopy& code = replay.NewCode();
  FakeProcess& process = replay.Start(options, &code);
  // The worker for names has not opened the file yet.
  code.SetFault(Fault::kStall);
  for (FakeProcess* each : {&process, &other}) {
    each->Allocate("AB", 0x1000, 1000);
    each->Allocate("BC", 0x2000, 24);
  }
  REQUIRE(Eventually([&] { return code.HoldsUpAWorker(); }));
  CHECK(replay.List().size() == 2);
  CHECK(replay.Report(other).Stacks("peak_space") == Sums{{"BC", 24}});
  CHECK(code.HoldsUpAWorker());

  code.SetFault(Fault::kNone);
  const Replayed report = replay.Report(process);
  CHECK(report.Stacks("peak_space") == Sums{{"BC", 24}});
  CHECK(report.profile.timelines.at(0).ignored_blocks == 1);
}

TEST_CASE("names are fetched before any report asks for them") {
  Replay replay;
  const CodeCopy& code = replay.NewCode();
  FakeProcess& process = replay.Start(kSamplesOnly, &code);
  code.SetFault(Fault::kStall);
  process.Sample("AB");
  // No report has been asked for, so only the background job can be waiting.
  REQUIRE(Eventually([&] { return code.HoldsUpAWorker(); }));
  code.SetFault(Fault::kNone);
  CHECK(replay.Report(process).Stacks("samples") == Sums{{"AB", 1}});
}

}  // namespace
}  // namespace profd::test
