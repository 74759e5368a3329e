// Runs the commands of docs/recipes.md as they stand, but for shorter durations.

#include <filesystem>
#include <map>
#include <sstream>

#include "tests/e2e/live/live.h"

namespace profd::test {
namespace {

// Each heading's indented lines.
std::map<std::string, std::string> ReadRecipes() {
  std::map<std::string, std::string> recipes;
  std::istringstream page(ReadFile(SourcePath("docs/recipes.md")));
  std::string heading;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("## ")) heading = line.substr(3);
    if (!line.starts_with("    ")) continue;
    for (const std::string duration : {"30s", "5m"}) {
      const size_t at = line.find("--duration " + duration);
      if (at != std::string::npos)
        line.replace(at + 11, duration.size(), duration == "5m" ? "2200ms" : "400ms");
    }
    recipes[heading] += line + "\n";
  }
  return recipes;
}

TEST_CASE("each recipe answers its question") {
  const std::map<std::string, Args> answers = {
      {"Where does the CPU go?", {"CPU: ", "<!DOCTYPE html>"}},
      {"Why is it slow while the CPU is idle?", {"Wall (sampled)", "main [wait: sleep]"}},
      {"Why is RSS so much larger than the heap?", {"Resident (exact)", "Remember", "[files]"}},
      {"Who allocates?", {"Heap (exact)", "at keeper.c:", "Remember"}},
      {"Which line of a Python script allocates?", {"Heap (exact)", "<string>:1"}},
      {"What does a whole service do?", {"Heap (exact)", "keeper ("}},
      {"What leaks?", {"Growth over the last", "Forget"}},
      {"What did a command leave behind?", {"No leaks among the blocks"}},
      {"Did a change make it slower?", {"cpu went from", "/s"}},
      {"How do I fail CI when allocations grow?",
       {"Passed --fail-above 5%, judged by alloc_objects"}},
      {"How do I keep heap profiles of a service, with no restart?",
       {"the config is valid; schedules: 1"}},
  };
  const TestDaemon daemon;
  Keeper service;
  Go(service);
  std::filesystem::copy(Program("catalog"), daemon.dir().File("app"));
  const std::string prelude =
      "set -e; shopt -s nullglob; exec 2>&1; sudo() { \"$@\"; }; PATH=" + BuildPath("bin") +
      ":$PATH\n";
  const std::map<std::string, std::string> recipes = ReadRecipes();
  CHECK(recipes.size() == answers.size());
  for (const auto& recipe : recipes) {
    INFO(recipe.first);
    REQUIRE(answers.contains(recipe.first));
    const Outcome outcome = RunCommand(
        {"bash", "-c", prelude + recipe.second + "for page in *.html; do head -n 1 $page; done"},
        {.env = {"PID=" + std::to_string(service.pid()), "PROFD_SOCKET=" + daemon.socket()},
         .directory = daemon.dir().path()});
    CHECK_MESSAGE(outcome.status == 0, outcome.out);
    CheckHas(outcome.out, answers.at(recipe.first));
  }
}

}  // namespace
}  // namespace profd::test
