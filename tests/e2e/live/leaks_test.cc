#include "tests/e2e/live/live.h"

namespace profd::test {
namespace {

TEST_CASE("in a running process a full cache is not the leak, once the recording is long enough") {
  const TestDaemon daemon;
  Keeper keeper;
  Args record = {"--freq", "0", "--heap", "exact"};
  SUBCASE("through uprobes") {}
  SUBCASE("through the library") { record.emplace_back("--inject"); }
  const Recorded recording = daemon.Attach(keeper.pid(), record);
  CheckHas(recording.Report({"--leaks"}), {"No leaks among the blocks allocated since the attach"});
  Go(keeper);
  JsonReport leaks;
  bool was_undecided = false;
  REQUIRE(Eventually([&] {
    leaks = recording.Json("inuse_space", {"--leaks"});
    was_undecided |= leaks.Warns("too short");
    return !leaks.rows.empty() && !leaks.Warns("too short");
  }));
  INFO(leaks.text);
  CHECK(was_undecided);
  CHECK(leaks.rows.front().name == "Forget");
  CHECK(leaks.Self("Remember") > 10 * leaks.Self("Forget"));
  CHECK(JsonNumber(leaks.text, "older_frees") == 100);
  // At most 200 rounds a second leak 100 bytes each.
  CHECK(JsonNumber(leaks.text, "growth") > 0);
  CHECK(JsonNumber(leaks.text, "growth") <= 20'000);
  CheckHas(recording.Report({"--leaks"}),
           {"growth", "mean age", "100 blocks from before the attach"});
}

TEST_CASE("the start-up of a worker that began late is not taken for a leak") {
  const TestDaemon daemon;
  Family family;
  const Recorded recording =
      daemon.Attach(family.pid(), {"--children", "--heap=exact", "--freq=0"});
  sleep(2);
  family.Do("exec " + Program("family"));
  REQUIRE(Eventually([&] { return recording.Json("alloc_objects").Self("Tick") > 0; }));
  daemon.ProfctlOk({"detach"});
  const JsonReport leaks = recording.Json("inuse_space", {"--leaks"});
  CHECK(JsonNumber(leaks.text, "growth") == 0);
  CHECK(leaks.Warns("began late in the recording"));
}

TEST_CASE("--leaks goes on when only counted calls fall to windows") {
  const TestDaemon daemon;
  Keeper keeper({"busy"});
  Go(keeper);
  CheckHas(daemon.ProfctlOk({"attach", std::to_string(keeper.pid()), "--duration=600ms", "--leaks",
                             "--inject", "--count-calls=Touch"}),
           {"Forget"});
}

TEST_CASE("--leaks says at once when it cannot work") {
  const TestDaemon daemon;
  Keeper keeper({"busy"});
  Go(keeper);
  const Args attach = {"attach", std::to_string(keeper.pid()), "--duration", "1h", "--leaks"};
  const Outcome sampled = daemon.Profctl(Concat(attach, {"--inject", "--heap", "sampled"}));
  CHECK(sampled.status == 2);
  CheckHas(sampled.err, {"--leaks needs --heap exact"});
  const Outcome windows = daemon.Profctl(attach);
  CHECK(windows.status == 1);
  CheckHas(windows.err, {"needs every allocation and free", "--inject"});
  CHECK(!Contains(daemon.ProfctlOk({"list"}), "recording"));
}

}  // namespace
}  // namespace profd::test
