#include <doctest/doctest.h>

#include <filesystem>
#include <list>
#include <optional>

#include "tests/e2e/daemon/memory_cgroup.h"
#include "tests/support/daemon.h"

namespace profd::test {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20;

int64_t NumberAfter(const std::string& text, const std::string& label) {
  const size_t at = text.find(label);
  REQUIRE_MESSAGE(at != std::string::npos, label, " is not in ", text);
  return std::stoll(text.substr(at + label.size()));
}

struct StatusFigures {
  explicit StatusFigures(const TestDaemon& daemon)
      : text(daemon.ProfctlOk({"status", "--format", "json"})) {}
  int64_t operator[](const std::string& field) const { return NumberAfter(text, field + "\":"); }

  std::string text;
};

// A recording of `hoard`, which has made all its blocks and is still running.
struct Hoarder {
  Hoarder(const TestDaemon& daemon, int depth, int64_t blocks)
      : run(daemon.ProfctlCommand({"run", "--freq", "0", "--", Program("hoard"),
                                   std::to_string(depth), std::to_string(blocks)})) {
    AwaitReady(run);
  }

  Child run;
};

}  // namespace

TEST_CASE("status counts the workers and the BPF maps") {
  TestDaemon daemon;
  const StatusFigures idle(daemon);
  INFO(idle.text);
  CHECK(idle["worker_bytes"] == 0);
  CHECK(idle["committed_bytes"] == 0);
  // The ring alone has 16 MiB, and the maps that are still empty count for little.
  CHECK(idle["bpf_map_bytes"] > 16 * kMebibyte);
  CHECK(idle["bpf_map_bytes"] < 64 * kMebibyte);
  const std::string own = ReadFile("/proc/" + std::to_string(daemon.pid()) + "/status");
  const int64_t resident = NumberAfter(own, "VmRSS:") * 1024;
  // The ring is resident in the daemon too, and must not be counted twice.
  CHECK(std::abs(resident - 16 * kMebibyte - idle["daemon_bytes"]) < 4 * kMebibyte);

  const Hoarder hoarder(daemon, 0, 200'000);
  std::optional<StatusFigures> busy;
  // A report needs a worker, which then stays for a few seconds.
  REQUIRE(Eventually([&] {
    daemon.ProfctlOk({"report"});
    return busy.emplace(daemon)["worker_bytes"] > kMebibyte;
  }));
  INFO(busy->text);
  CHECK((*busy)["committed_bytes"] > 200'000 * 16);
  CHECK((*busy)["resident_bytes"] ==
        (*busy)["daemon_bytes"] + (*busy)["worker_bytes"] + (*busy)["bpf_map_bytes"]);
}

TEST_CASE("a finished recording leaves the budget, and is kept in a file without a name") {
  TestDaemon daemon;
  const Recorded run = daemon.Run({"--freq", "0"}, {Program("hoard"), "14", "500000"});
  // Only some unwind tables stay.
  CHECK(Eventually([&] { return StatusFigures(daemon)["committed_bytes"] < 4 * kMebibyte; }));
  const std::string state = daemon.dir().File("state");
  CHECK(Contains(ReadFile("/proc/" + std::to_string(daemon.pid()) + "/maps"), state + "/spool-"));
  for (const auto& entry : std::filesystem::directory_iterator(state)) {
    CHECK_FALSE(Contains(entry.path().string(), "spool-"));
  }
  const Recorded kept{daemon.socket(), "r1"};
  CHECK(kept.Json("inuse_objects").Self("Leaf") == 1 << 14);
  CHECK(kept.Folded("inuse_objects").stacks == run.Folded("inuse_objects").stacks);
}

// A sanitizer's own memory would not fit the limit.
TEST_CASE("under a cgroup's limit, greedy recordings degrade and a modest one stays exact" *
          doctest::test_suite("long")) {
  constexpr int kDepth = 19;
  constexpr int64_t kBlocks = 6'000'000;
  const MemoryCgroup cgroup(256 * kMebibyte);
  TestDaemon daemon({}, {.cgroup = cgroup.path()});
  CHECK(StatusFigures(daemon)["limit_bytes"] == 256 * kMebibyte);
  const Hoarder many_stacks(daemon, kDepth, kBlocks);
  const Hoarder many_blocks(daemon, 0, kBlocks);

  std::list<Child> reports;
  for (const char* id : {"r1", "r1", "r2"}) {
    reports.emplace_back(
        daemon.ProfctlCommand({"report", id, "--format", "json", "--metric", "alloc_objects"}));
  }
  const Recorded modest = daemon.Run({"--freq", "0"}, {Program("hoard"), "8", "10000"});
  const JsonReport kept = modest.Json("inuse_objects");
  CHECK_MESSAGE(kept.accuracy == "exact", kept.text);
  CHECK(kept.Self("Hoard") == 10'000);
  CHECK(modest.Folded("inuse_objects").stacks.size() > 64);
  CHECK(kept.Self("Leaf") == 256);

  for (const int64_t leaves : {1 << kDepth, 1 << kDepth, 1}) {
    const Outcome outcome = reports.front().Wait();
    reports.pop_front();
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    const JsonReport calls = JsonReport::Parse(outcome.out);
    CHECK_MESSAGE(calls.Self("Leaf") == leaves, calls.text);
    CHECK(calls.Self("Hoard") == kBlocks);
  }
  const JsonReport in_use = Recorded{daemon.socket(), "r2"}.Json("inuse_objects");
  INFO(in_use.text);
  CHECK(in_use.accuracy == "partial");
  CHECK(Contains(in_use.text, "blocks_over_budget"));
  CHECK(in_use.Warns(std::to_string(kBlocks - in_use.Self("Hoard")) + " blocks were not followed"));
  CHECK(cgroup.Kills() == 0);
}

}  // namespace profd::test
