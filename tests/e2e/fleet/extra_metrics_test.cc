// The metrics of schemas 2 and 3, from a real schedule to ClickHouse and Pyroscope.

#include <doctest/doctest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/e2e/fleet/rig.h"
#include "tests/e2e/fleet/version1.h"
#include "tests/support/cgroup.h"

namespace profd::test {
namespace {

// The figures of a JSON report, with its waits by cause and the holders of each row's locks.
std::string FiguresAndWaits(const std::string& json) {
  const auto report = nlohmann::json::parse(json);
  std::set<std::string> holders;
  for (const auto& row : report.at("rows")) {
    for (const auto& holder : row.value("held_by", nlohmann::json::array())) {
      holders.insert(row.at("name").dump() + holder.dump());
    }
  }
  return Figures(json) +
         nlohmann::json{report.at("waits"), report.at("wall_interval_ns"), holders}.dump();
}

TEST_CASE("a schedule's later metrics reach the fleet whole, once its schema is upgraded") {
  TestCluster cluster;
  ReplayVersion1(cluster, "init_cluster");
  const TempDir received;
  Child pyroscope(PyroscopeCommand({received.path(), "--throttle", "0"}));
  const std::string to_pyroscope =
      "[pyroscope]\ntenant = 'team'\nurl = 'http://127.0.0.1:" + pyroscope.ReadLine() + "'\n";
  const auto sinks = [&](size_t shard) {
    return to_pyroscope + "[clickhouse]\nurl = '" + cluster.Url(shard) + "'\n";
  };
  const TestCgroup cgroup;
  const Child contender(cgroup.Around({Program("contender")}));
  TestHost host;
  host.WriteConfig(sinks(0) +
                   "[[schedule]]\nname = 'waits'\nevery = '700ms'\nduration = '500ms'\n"
                   "freq = 499\nwall = true\nresident = true\ncgroup = '" +
                   cgroup.path() + "'\n");
  host.Start();
  const Args fleet = {"--fleet", cluster.Url()};
  const auto report = [&](const Args& view, const Args& source) {
    return host.ProfctlOk(Concat(Concat({"report", "--format", "json"}, view), source));
  };

  const std::string left_out = "uploaded without blocking, resident, wait, wall, since " +
                               cluster.Url() +
                               " has an older schema; to upgrade it, run profctl fleet init";
  REQUIRE(Eventually([&] { return Contains(host.process().Err(), left_out); }));
  CHECK(Contains(host.ProfctlOk({"status", "--format", "json"}), left_out));
  CHECK(JsonReport::Parse(report({}, fleet)).metric == "cpu");
  CHECK(Contains(host.Profctl(Concat({"report", "--wall"}, fleet)).err,
                 "no column for wall; upgrade it with 'profctl fleet init'"));

  cluster.Init(host);
  REQUIRE(Eventually([&] { return Contains(host.process().Err(), "clickhouse works again"); }));
  CHECK(!Contains(host.ProfctlOk({"status"}), "older schema"));
  const JsonReport some = JsonReport::Parse(report({"--wall"}, fleet));
  CHECK(some.accuracy == "partial");
  CHECK(some.Warns("came before the server had a column for wall"));

  // Sending the store again fills in the earlier profiles, and counts no later one twice.
  host.Reload(to_pyroscope);
  std::filesystem::remove_all(host.dir().File("state/store/v1/shipped/clickhouse"));
  host.Reload(sinks(1));
  host.AwaitShipped(0);
  host.AwaitShipped(1);
  const Args store = {"--where", "schedule=waits"};
  for (const Args& view :
       {Args{}, Args{"--cpu"}, Args{"--blocking", "--by-line"}, Args{"--wait", "--by-thread"},
        Args{"--by-label", "host"}, Args{"--resident"}}) {
    CHECK(FiguresAndWaits(report(view, fleet)) == FiguresAndWaits(report(view, store)));
  }
  const std::string table = host.ProfctlOk(Concat({"report"}, fleet));
  CHECK_MESSAGE(Contains(table, "Lookup [wait: lock]"), table);
  CHECK_MESSAGE(Contains(table, "held by Refresh"), table);
  CHECK(JsonReport::Parse(report({"--resident"}, fleet)).Self("[files]") > 0);

  CHECK_MESSAGE(!Contains(pyroscope.Out(), "breach"), pyroscope.Out());
  Args pushed;
  for (const auto& file : std::filesystem::directory_iterator(received.path())) {
    pushed.push_back(file.path());
  }
  for (const auto& [metric, type] : {std::pair{"--wall", "wall:wall:nanoseconds:wall:nanoseconds"},
                                     {"--wait", "wall:wait:nanoseconds:wall:nanoseconds"},
                                     {"--blocking", "wall:blocking:nanoseconds:wall:nanoseconds"},
                                     {"--resident", "memory:resident:bytes:space:bytes"}}) {
    CHECK(Contains(pyroscope.Out(), type));
    CHECK(JsonReport::Parse(report({metric}, pushed)).total ==
          JsonReport::Parse(report({metric}, store)).total);
  }
}

TEST_CASE("a schedule samples its event at its period, and the fleet has what the store has") {
  const TestCluster cluster;
  const TestCgroup cgroup;
  const Child faulter(cgroup.Around({Program("faulter")}));
  TestHost host;
  cluster.Init(host);
  const std::string sink = "[clickhouse]\nurl = '" + cluster.Url() + "'\n";
  host.WriteConfig(sink +
                   "[[schedule]]\nname = 'faults'\nevery = '700ms'\nduration = '500ms'\n"
                   "event = 'page-faults'\nperiod = 7\nheap = 'off'\ncgroup = '" +
                   cgroup.path() + "'\n");
  host.Start();
  host.AwaitMoreProfiles(2);
  host.Reload(sink);
  host.AwaitShipped();
  const auto report = [&](const Args& more) {
    return host.ProfctlOk(
        Concat({"report", "--format", "json", "--where", "schedule=faults"}, more));
  };
  const std::string stored = report({});
  const JsonReport faults = JsonReport::Parse(stored);
  CHECK(faults.metric == "page_faults");
  CHECK(faults.Self("Touch") >= 100);
  CHECK(faults.total == 7 * JsonReport::Parse(report({"--samples"})).total);
  CHECK(Figures(report({"--fleet", cluster.Url()})) == Figures(stored));
}

}  // namespace
}  // namespace profd::test
