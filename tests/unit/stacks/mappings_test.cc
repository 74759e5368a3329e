#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>

#include "tests/unit/stacks/rig.h"

namespace profd::test {
namespace {

constexpr uint64_t kPage = 4096;

// The code of this program and of its libraries, as plugins that can be mapped anywhere.
MappedCode PluginAt(size_t index, uint64_t start) {
  static const std::vector<MappedCode> kFiles = [] {
    std::vector<MappedCode> files = ReadMappedCode(getpid());
    std::erase_if(files, [](const MappedCode& code) { return code.inode == 0; });
    return files;
  }();
  MappedCode code = kFiles.at(index);
  code.start = start;
  code.end = start + kPage;
  return code;
}

StackId InternAt(RigProcess& process, uint64_t address, int64_t time) {
  return process.interner.Intern({.user = {&address, 1}, .complete = true, .time = time});
}

}  // namespace

TEST_CASE("a plugin makes no new stacks, wherever and however often it is loaded") {
  StackRig rig;
  RigProcess& process = rig.AddProcess(getpid());
  std::vector<MappingReport> reports;
  process.traced.SetMappingReports([&] { return std::exchange(reports, {}); });
  const int64_t began = Now();
  const auto start_in = [](int round) { return (1 + round % 3) * (kPage << 20); };
  constexpr int kRounds = 600;
  for (int round = 0; round < kRounds; round++) {
    reports.push_back({.time = began + 10 * round, .code = PluginAt(round % 2, start_in(round))});
  }
  // The stacks come long after the reports, and not in order.
  for (int step = 0; step < kRounds; step++) {
    const int round = step * 7 % kRounds;
    REQUIRE(InternAt(process, start_in(round) + 100, began + 10 * round + 5) == 1 + round % 2);
  }
  CHECK(rig.settings.stacks->tree.node_count() == 3);
  CHECK(process.traced.space.History().size() < 100);
}

TEST_CASE("a stack is right as soon as its mapping has been reported") {
  StackRig rig;
  RigProcess& process = rig.AddProcess(getpid());
  std::vector<MappingReport> reports;
  process.traced.SetMappingReports([&] { return std::exchange(reports, {}); });
  const StackId unmapped = InternAt(process, kPage, Now());
  for (StackId round = 0; round < 6; round++) {
    reports.push_back({.time = Now(), .code = PluginAt(round % 2, kPage)});
    CHECK(InternAt(process, kPage, Now()) == unmapped + 1 + round % 2);
  }
}

TEST_CASE("a scan's guess of when code came is corrected before a stack can be placed by it") {
  StackRig rig;
  RigProcess& process = rig.AddProcess(getpid());
  const int64_t began = Now() - kSecond;
  process.traced.space.Add(PluginAt(0, kPage), began);
  const StackId first = InternAt(process, kPage, began + 10);
  // Some other code was unmapped at 20, which the scan takes for the time of the swap.
  MappedCode second = PluginAt(1, kPage);
  second.executable = true;
  MappingReport swap{.time = began + 40, .code = second};
  SUBCASE("when the report is of the same pages") {}
  SUBCASE("when it is of the whole file") { swap.code.end += 32 * kPage; }
  process.traced.space.Replace({&second, 1}, Now(), began + 20, {&swap, 1});
  CHECK(InternAt(process, kPage, began + 30) == first);
  CHECK(InternAt(process, kPage, began + 50) == first + 1);
}

TEST_CASE("past mappings give the answer of a full history, or none once they have forgotten") {
  for (const size_t distinct : {size_t{5}, size_t{200}, 3 * PastMappings::kMaxDistinct}) {
    INFO(distinct, " distinct mappings");
    std::mt19937 random(distinct);
    PastMappings past;
    std::vector<Mapping> all;
    for (int64_t time = 0; time < 3000; time++) {
      const uint64_t which = random() % distinct;
      all.push_back({.start = 100 + which % 50,
                     .end = 101 + which % 50 + which % 7,
                     .path = std::to_string(which),
                     .since = 2 * time,
                     .live = false});
      past.Add(all.back());
    }
    const auto truth = [&](uint64_t address, int64_t time) {
      const Mapping* found = nullptr;
      for (const Mapping& mapping : all) {
        if (mapping.Contains(address) && (!found || mapping.since <= time)) found = &mapping;
      }
      return found ? found->path : "none";
    };
    int forgotten = 0;
    for (int query = 0; query < 300; query++) {
      const uint64_t address = 98 + random() % 60;
      const auto time = static_cast<int64_t>(random() % 6000);
      const std::optional<Placement> found = past.Place({}, address, time);
      forgotten += !found && truth(address, time) != "none" ? 1 : 0;
      if (!found) continue;
      REQUIRE(found->mapping.path == truth(address, time));
      REQUIRE(found->mapping.path == truth(found->start, found->from));
      REQUIRE(found->mapping.path == truth(found->end - 1, found->until - 1));
    }
    CHECK((forgotten > 0) == (distinct > PastMappings::kMaxDistinct));
    CHECK(forgotten < 300 * 3 / 4);
    CHECK(past.Until(INT64_MAX).size() <= PastMappings::kMaxDistinct);
  }
}

TEST_CASE("only the latest times of a plugin's loads are remembered") {
  PastMappings past;
  constexpr auto kLoads = static_cast<int64_t>(PastMappings::kMaxTimes) + 100;
  for (int64_t time = 0; time < kLoads; time++) {
    past.Add(
        {.start = 1, .end = 2, .path = time % 2 ? "odd" : "even", .since = time, .live = false});
  }
  CHECK_FALSE(past.Place({}, 1, 99));
  CHECK(past.Place({}, 1, 101).value().mapping.path == "odd");
  const Mapping program{.start = 2, .end = 3, .path = "program"};
  CHECK(past.Place({&program, 1}, 2, 50).value().mapping.path == "program");
}

}  // namespace profd::test
