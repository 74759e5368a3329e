// A file that cannot be read, or not yet, harms only the stacks that pass through it.

#include "tests/unit/replay/replay.h"

namespace profd::test {
namespace {

// Longer than any wait before another attempt.
constexpr int64_t kPastRetry = 1000 * kSecond;

// The process loads a library on which its worker then hangs.
const CodeCopy& Stall(Replay& replay, FakeProcess& process) {
  const CodeCopy& library = replay.NewCode();
  library.SetFault(Fault::kStall);
  process.Map(library);
  process.SampleByCopy("AB");
  REQUIRE(Eventually([&] { return library.HoldsUpAWorker(); }));
  return library;
}

TEST_CASE("a table that the kernel has no room for is reported, and tried again") {
  Replay replay;
  replay.kernel().row_map().SetFull(true);
  FakeProcess& process = replay.Start();
  process.SampleByCopy("AB");
  const Replayed without = replay.Report(process);
  CHECK(without.Stacks("samples") == Sums{{"[truncated]B", 1}});
  CHECK_MESSAGE(without.Warns(warning_code::kUnwindTableMissing), without.Warnings());

  replay.kernel().row_map().SetFull(false);
  replay.SkipTime(kPastRetry);
  process.SampleByCopy("AC");
  CHECK(replay.Report(process).Stacks("samples") == Sums{{"[truncated]B", 1}, {"AC", 1}});
}

TEST_CASE("a file that kills its worker is reported, and tried again") {
  Replay replay;
  FakeProcess& other = replay.Start();
  const CodeCopy& code = replay.NewCode();
  code.SetFault(Fault::kCrash);
  FakeProcess& process = replay.Start(kSamplesOnly, &code);
  process.Sample("AB");
  process.SampleByCopy("AC");
  other.SampleByCopy("AD");
  const Replayed without = replay.Report(process);
  CHECK(without.Total("samples") == 2);
  CHECK_MESSAGE(without.Warns(warning_code::kNamesMissing), without.Warnings());
  CHECK(replay.Report(other).Stacks("samples") == Sums{{"AD", 1}});
  CHECK(replay.Report(other).Warnings() == "");

  code.SetFault(Fault::kNone);
  replay.SkipTime(kPastRetry);
  // A report is one of the occasions for another attempt.
  replay.Report(process);
  process.SampleByCopy("AE");
  const Replayed with = replay.Report(process);
  CHECK(with.Stacks("samples") == Sums{{"AB", 1}, {"[truncated]C", 1}, {"AE", 1}});
  CHECK_FALSE(with.Warns(warning_code::kNamesMissing));
}

TEST_CASE("one recording goes on while another's worker is stalled") {
  Replay replay;
  FakeProcess& earlier = replay.Start(kAllMetrics);
  FakeProcess& stuck = replay.Start();
  const CodeCopy& library = Stall(replay, stuck);
  stuck.SampleByCopy("AC");

  FakeProcess& later = replay.Start(kAllMetrics, &replay.NewCode());
  for (FakeProcess* process : {&earlier, &later}) {
    process->SampleByCopy("DE");
    process->Allocate("DF", 0x1000, 24);
    CHECK(replay.Report(*process).Stacks("samples") == Sums{{"DE", 1}});
    replay.Detach(*process);
    const Replayed report = replay.Report(*process);
    CHECK(report.Stacks("inuse_space") == Sums{{"DF", 24}});
    CHECK(report.Warnings() == "");
  }
  CHECK(replay.List().size() == 3);
  // None of that outwaited the stall.
  CHECK(library.HoldsUpAWorker());

  library.SetFault(Fault::kNone);
  const Replayed report = replay.Report(stuck);
  CHECK(report.Stacks("samples") == Sums{{"AB", 1}, {"AC", 1}});
  CHECK(report.Warnings() == "");
}

TEST_CASE("a stalled process's full queue costs detail, but no total and no other recording") {
  constexpr int64_t kCopies = 2000;  // Of a page each, and the least budget is 8 MiB.
  Replay replay(/*memory_limit=*/0);
  FakeProcess& other = replay.Start();
  FakeProcess& stuck = replay.Start(kAllMetrics);
  const CodeCopy& library = Stall(replay, stuck);
  for (int64_t i = 1; i < kCopies; i++) stuck.SampleByCopy("AB");
  for (int64_t i = 0; i < kCopies; i++) stuck.Allocate("AE", 0x1000 + 32 * i, 24);
  other.SampleByCopy("AD");
  const Replayed unharmed = replay.Report(other);
  CHECK(unharmed.Stacks("samples") == Sums{{"AD", 1}});
  CHECK(unharmed.Warnings() == "");

  library.SetFault(Fault::kNone);
  const Replayed report = replay.Report(stuck);
  INFO(report.Warnings());
  CHECK(report.Warns(warning_code::kQueueFull));
  CHECK(report.AccuracyOf("samples") == Accuracy::kPartial);
  CHECK(report.Total("samples") == kCopies);
  CHECK(report.Total("alloc_space") == kCopies * 24);
  Sums stacks = report.Stacks("samples");
  CHECK(stacks["AB"] > 0);
  CHECK(stacks["[truncated]B"] > 0);
  CHECK(stacks["AB"] + stacks["[truncated]B"] + stacks[kLostStack] == kCopies);
}

}  // namespace
}  // namespace profd::test
