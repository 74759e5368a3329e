// The daemon lets go of what is finished with.

#include <set>

#include "daemon/recording/process_list.h"
#include "tests/unit/replay/replay.h"

namespace profd::test {
namespace {

TEST_CASE("of too many finished recordings, those that ended first go") {
  Replay replay;
  FakeProcess& oldest = replay.Start();
  FakeProcess& process = replay.Start();
  std::vector<std::string> ids{replay.Detach(process).id};
  while (ids.size() < RecordingList::kMaxStored + 2) {
    replay.AttachAgain(process);
    process.Sample("AB");
    ids.push_back(replay.Detach(process).id);
  }
  oldest.Sample("AC");
  ids.push_back(replay.Detach(oldest).id);

  REQUIRE(Eventually([&] {
    replay.SkipTime(kSecond);
    return replay.List().size() <= RecordingList::kMaxStored;
  }));
  std::set<std::string> kept;
  for (const RecordingInfo& info : replay.List()) kept.insert(info.id);
  CHECK(kept == std::set(ids.begin() + 3, ids.end()));
  CHECK(replay.Report(oldest).Stacks("samples") == Sums{{"AC", 1}});
  CHECK(replay.Report(process).Stacks("samples") == Sums{{"AB", 1}});
}

TEST_CASE("of too many ended processes, the later are merged by name, and the idle dropped") {
  constexpr int64_t kChildren = ProcessList::kMaxEndedProcesses + 20;
  Replay replay;
  FakeProcess& parent = replay.Start();
  parent.Fork(replay.NewPid(), "idle").value().Exit();
  for (int i = 0; i < kChildren; i++) {
    FakeProcess child = parent.Fork(replay.NewPid(), "busy").value();
    child.Sample(i % 2 == 0 ? "AB" : "AC");
    child.Exit();
  }
  // A report waits until the exits have been handled.
  CHECK(replay.Report(parent).Total("samples") == kChildren);
  replay.SkipTime(5 * kSecond);

  const Replayed report = replay.Report(parent);
  CHECK(report.Stacks("samples") == Sums{{"AB", kChildren / 2}, {"AC", kChildren / 2}});
  CHECK(report.Warns(warning_code::kProcessesMerged));
  Sums listed;
  for (const Process& process : report.profile.processes) {
    listed[process.pid == 0 ? "merged " + process.name : process.name]++;
  }
  listed.erase("first");
  CHECK(listed == Sums{{"busy", ProcessList::kMaxEndedProcesses}, {"merged busy", 1}});
}

TEST_CASE("a table stays while it is used, and at last nothing is left in the kernel") {
  Replay replay;
  FakeProcess& brief = replay.Start(kAllMetrics, &replay.NewCode());
  const size_t one_table = replay.kernel().row_map().size();
  REQUIRE(one_table > 0);
  FakeProcess& lasting = replay.Start();
  CHECK(replay.kernel().row_map().size() == 2 * one_table);
  const auto after_minutes = [&](const std::function<bool()>& condition) {
    return Eventually([&] {
      replay.SkipTime(100 * kSecond);
      return condition();
    });
  };

  brief.SampleByCopy("AB");
  brief.Exit();
  CHECK(replay.Report(brief).Stacks("samples") == Sums{{"AB", 1}});
  CHECK(after_minutes([&] { return replay.kernel().row_map().size() == one_table; }));
  lasting.SampleByCopy("AC");
  lasting.Exit();
  CHECK(replay.Report(lasting).Stacks("samples") == Sums{{"AC", 1}});
  // Counts leave the map only while something is recorded, and these samples made none.
  CHECK(after_minutes([&] { return replay.kernel().EntryCount() == 0; }));
  CHECK(replay.Report(brief).Stacks("samples") == Sums{{"AB", 1}});
}

}  // namespace
}  // namespace profd::test
