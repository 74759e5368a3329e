// What the kernel has no room for is still counted, and the report says what became of it.

#include "tests/unit/replay/replay.h"

namespace profd::test {
namespace {

TEST_CASE("with room for everything, every metric is whole") {
  Replay replay;
  FakeProcess& process = replay.Start(kAllMetrics);
  process.Sample("AB", 300);
  process.Sample("AB", 400);
  process.SampleByCopy("ACD", 500);
  process.Allocate("AE", 0x1000, 24);
  process.Allocate("AF", 0x2000, 100);
  process.Free(0x1000);
  REQUIRE(process.Call("AZ"));
  process.Exit();

  const Replayed report = replay.Report(process);
  CHECK(report.Warnings() == "");
  CHECK(report.Stacks("samples") == Sums{{"AB", 2}, {"ACD", 1}});
  CHECK(report.Stacks("cpu") == Sums{{"AB", 700}, {"ACD", 500}});
  CHECK(report.Stacks("alloc_space") == Sums{{"AE", 24}, {"AF", 100}});
  CHECK(report.Stacks("inuse_space") == Sums{{"AF", 100}});
  CHECK(report.Stacks("calls") == Sums{{"AZ", 1}});
  CHECK(replay.List().at(0).state == RecordingState::kExited);
}

TEST_CASE("a full ring costs new stacks, but neither known ones nor the totals") {
  Replay replay;
  FakeProcess& process = replay.Start(kAllMetrics);
  process.Sample("AB");
  process.Allocate("AE", 0x1000, 24);
  replay.kernel().SetRingRoom(RingRoom::kUrgentOnly);
  process.Sample("AB");
  process.Sample("AC");
  process.SampleByCopy("AD");
  process.Allocate("AE", 0x2000, 24);
  process.Free(0x1000);
  REQUIRE(process.Call("AZ"));
  replay.kernel().SetRingRoom(RingRoom::kAll);
  process.Sample("AC");

  const Replayed report = replay.Report(process);
  INFO(report.Warnings());
  CHECK(report.Stacks("samples") == Sums{{"AB", 2}, {"AC", 1}, {kLostStack, 2}});
  CHECK(report.AccuracyOf("samples") == Accuracy::kPartial);
  CHECK(report.Warns(warning_code::kStacksLost));
  CHECK(report.Stacks("alloc_space") == Sums{{"AE", 48}});
  CHECK(report.AccuracyOf("alloc_space") == Accuracy::kExact);
  CHECK(report.AccuracyOf("inuse_space") == Accuracy::kPartial);
  CHECK(report.Warns(warning_code::kHeapEventsLost));
  CHECK(report.Leaves("calls") == Sums{{"Z", 1}});
}

TEST_CASE("a full map of counts costs nothing while the ring has room") {
  Replay replay;
  FakeProcess& process = replay.Start(kAllMetrics);
  process.Sample("AB", 100);
  replay.kernel().count_map().SetFull(true);
  for (int i = 0; i < 3; i++) {
    process.Sample("AB", 100);
    process.Sample("AC", 10);
    process.Allocate("AE", 0x1000 + 32 * i, 24);
    REQUIRE(process.Call("AZ"));
  }
  CHECK(replay.kernel().count_map().size() == 1);

  const Replayed report = replay.Report(process);
  CHECK(report.Warnings() == "");
  CHECK(report.Stacks("cpu") == Sums{{"AB", 400}, {"AC", 30}});
  CHECK(report.Stacks("alloc_space") == Sums{{"AE", 72}});
  CHECK(report.Stacks("calls") == Sums{{"AZ", 3}});
}

TEST_CASE("with the map and the ring both full, totals and callees stay right") {
  Replay replay;
  FakeProcess& process = replay.Start(kAllMetrics);
  FakeProcess& other = replay.Start();
  other.Sample("AB");
  replay.kernel().count_map().SetFull(true);
  replay.kernel().SetRingRoom(RingRoom::kNone);
  for (int i = 0; i < 3; i++) {
    process.Sample("AB", 100);
    process.Allocate("AE", 0x1000 + 32 * i, 24);
    REQUIRE(process.Call("AZ"));
  }
  REQUIRE(process.Call("BY"));

  const Replayed report = replay.Report(process);
  INFO(report.Warnings());
  CHECK(report.Stacks("cpu") == Sums{{kLostStack, 300}});
  CHECK(report.Stacks("alloc_space") == Sums{{kLostStack, 72}});
  CHECK(report.AccuracyOf("alloc_space") == Accuracy::kPartial);
  CHECK(report.Leaves("calls") == Sums{{"Y", 1}, {"Z", 3}});
  CHECK(report.Warns(warning_code::kStacksLost));
  CHECK(replay.Report(other).Warnings() == "");
}

TEST_CASE("old counts leave the kernel's map, and are counted once") {
  Replay replay;
  FakeProcess& process = replay.Start();
  for (int round = 0; round < 6; round++) {
    process.Sample("AB");
    replay.SkipTime(3 * kSecond);
  }
  replay.SkipTime(3 * kSecond);
  CHECK(replay.kernel().count_map().size() == 0);
  CHECK(replay.Report(process).Stacks("samples") == Sums{{"AB", 6}});
}

TEST_CASE("a lost fork is reported, and a lost exit still ends the recording") {
  Replay replay;
  FakeProcess& process = replay.Start();
  process.Sample("AB");
  replay.kernel().SetRingRoom(RingRoom::kNone);
  CHECK_FALSE(process.Fork(replay.NewPid(), "child"));
  process.Exit();
  CHECK(replay.List().at(0).state == RecordingState::kRecording);
  for (int look = 0; look < 2; look++) replay.SkipTime(kSecond);
  CHECK(replay.List().at(0).state == RecordingState::kExited);

  const Replayed report = replay.Report(process);
  CHECK(report.Stacks("samples") == Sums{{"AB", 1}});
  CHECK(report.Warns(warning_code::kProcessesLost));
}

}  // namespace
}  // namespace profd::test
