#include <doctest/doctest.h>

#include "common/clock.h"
#include "tests/unit/ledger/events.h"

namespace profd::test {

TEST_CASE("each stack has its share of the true peak") {
  const auto report = Replay({Malloc(1, 100, 0), Malloc(2, 50, 1), Free(1), Malloc(3, 90, 1)});
  CHECK(report.stacks[0].peak_space == 100);
  CHECK(report.stacks[1].peak_space == 50);
  CHECK(report.stacks[1].inuse_space == 140);
}

TEST_CASE("a program that never frees peaks at its end") {
  const auto report = Replay({Malloc(1, 100, 0), Malloc(2, 50, 1), Malloc(3, 1, 0)});
  CHECK(report.stacks[0].peak_space == 101);
  CHECK(report.stacks[1].peak_space == 50);
}

TEST_CASE("a block is temporary until its own thread allocates again") {
  const auto report = Replay({Malloc(1, 8, 0), Malloc(2, 8, 1, 2), Free(1), Malloc(3, 8, 2),
                              Malloc(4, 8, 3), Free(3), Free(4, 2), Malloc(4, 8, 4, 2), Free(4)});
  CHECK(report.stacks[0].temp_objects == 1);
  for (const StackId stack : {1, 2, 3, 4}) CHECK(report.stacks[stack].temp_objects == 0);
}

TEST_CASE("another thread may receive the old address during a realloc") {
  const auto report = Replay(
      {Malloc(1, 10, 0), Event(Kind::kReallocBegin, 1), Malloc(1, 20, 1, 2), ReallocEnd(2, 30, 2)});
  CHECK(report.stacks[0].inuse_space == 0);
  CHECK(report.stacks[1].inuse_space == 20);
  CHECK(report.stacks[2].inuse_space == 30);
  CHECK(report.timeline.reallocations == 1);
}

TEST_CASE("a failed realloc keeps the block, and one to nothing frees it") {
  Events events = {Malloc(1, 10), Event(Kind::kReallocBegin, 1), Event(Kind::kReallocFailed)};
  CHECK(Replay(events).stacks[0].inuse_space == 10);
  events.insert(events.end(), {Event(Kind::kReallocBegin, 1), ReallocEnd(0, 0)});
  CHECK(Replay(events).stacks[0].inuse_objects == 0);
}

TEST_CASE("blocks from before the recording are unknown until they are reallocated") {
  const auto report = Replay({Free(1), Free(0), Event(Kind::kReallocBegin, 2), ReallocEnd(3, 30)});
  CHECK(report.stacks[0].inuse_space == 30);
  CHECK(report.timeline.frees == 0);
  CHECK(report.timeline.allocations == 1);
}

TEST_CASE("an ignored block stays ignored through realloc") {
  const auto report = Replay(
      {Malloc(1, 10, kIgnoredStack), Event(Kind::kReallocBegin, 1), ReallocEnd(2, 99), Free(2)});
  CHECK(report.timeline.ignored_blocks == 1);
  CHECK(report.timeline.snapshots.size() == 1);
  CHECK(report.sizes.empty());
}

TEST_CASE("impossible sizes and stacks are untracked") {
  CHECK(Replay({Malloc(1, UINT64_MAX), Malloc(2, 8, UINT32_MAX)}).untracked_blocks == 2);
}

TEST_CASE("huge blocks overflow no sum") {
  Events events;
  for (uint64_t i = 1; i <= 600'000; ++i) events.push_back(Malloc(i << 40, uint64_t{0x3ff} << 32));
  const auto report = Replay(events);
  CHECK(report.untracked_blocks > 0);
  CHECK(report.stacks[0].inuse_objects + report.untracked_blocks == events.size());
  CHECK(report.stacks[0].inuse_space < uint64_t{1} << 62);
}

TEST_CASE("every block is found again after the table has grown large") {
  constexpr uint64_t kBlocks = 400'000;
  Events events;
  for (uint64_t i = 1; i <= kBlocks; ++i) events.push_back(Malloc(i << 32, 1));
  for (uint64_t i = 1; i <= kBlocks; ++i) events.push_back(Free(i << 32));
  const auto report = Replay(events);
  CHECK(report.stacks[0].peak_space == kBlocks);
  CHECK(report.stacks[0].inuse_objects == 0);
}

TEST_CASE("time in bytes counts useful and extra bytes") {
  const auto snapshots = Replay({Malloc(1, 400), Malloc(2, 1), Free(1)}).timeline.snapshots;
  REQUIRE(snapshots.size() == 5);
  CHECK(snapshots[1].time == 408);
  CHECK(snapshots[2].extra_bytes == 8 + 8 + 15);
  CHECK(snapshots[3].kind == SnapshotKind::kPeak);
  CHECK(snapshots[4].time == 408 + 24 + 408);
}

TEST_CASE("a burst within a millisecond takes few snapshots, and its end is shown") {
  Events events;
  for (uint64_t i = 1; i <= 10'000; ++i) events.emplace_back(Malloc(i, 1)).time_ns = kSecond;
  events.back().time_ns = -1;
  const Timeline timeline = Replay(events, {}).timeline;
  CHECK(timeline.cullings == 1);
  CHECK(timeline.snapshots.back().time == 1000);
  CHECK(timeline.snapshots.back().holdings.at(0).bytes == 10'000);
}

TEST_CASE("stack bytes are the sum of the living threads' latest depths") {
  Events events = {Malloc(1, 8), Malloc(2, 8, 0, 2), Event(Kind::kThreadExit), Malloc(3, 8, 0, 2)};
  events[0].stack_bytes = 100;
  events[1].stack_bytes = 30;
  const auto snapshots = Replay(events, {.stacks = true}).timeline.snapshots;
  CHECK(snapshots.at(2).stack_bytes == 130);
  CHECK(snapshots.at(3).stack_bytes == 30);
  CHECK(Replay(events).timeline.snapshots.at(2).stack_bytes == 0);
}

}  // namespace profd::test
