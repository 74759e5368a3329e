// released/ holds a profile that release 7cf9dda saved, and the JSON that it printed of it.

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "tests/support/daemon.h"

namespace profd::test {
namespace {

TEST_CASE("a released profile gives the JSON that it gave, with only more keys") {
  const std::string folder = SourcePath("tests/e2e/reports/released/");
  for (const std::string metric : {"cpu", "peak_space"}) {
    const Outcome report = RunOk({ProfctlPath(), "report", folder + "pipeline.profd", "--format",
                                  "json", "--metric", metric});
    const auto then = nlohmann::json::parse(ReadFile(folder + metric + ".json"));
    const auto now = nlohmann::json::parse(report.out);
    REQUIRE(then.at("rows").size() > 1);
    for (const auto& item : then.items()) {
      INFO(metric, ": ", item.key());
      CHECK(now.at(item.key()) == item.value());
    }
  }
}

}  // namespace
}  // namespace profd::test
