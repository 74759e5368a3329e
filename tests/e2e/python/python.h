#pragma once

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "tests/support/daemon.h"

namespace profd::test {

inline std::string Python() {
  const char* chosen = std::getenv("PROFD_TEST_PYTHON");
  return chosen != nullptr ? chosen : "/usr/bin/python3";
}

inline std::string Evaluate(const std::string& expression) {
  return Child({Python(), "-c", "import sys, sysconfig; print(" + expression + ")"}).ReadLine();
}

inline int PythonMinor() {
  static const int minor = std::stoi(Evaluate("sys.version_info[1]"));
  return minor;
}

inline bool HasGil() { return Evaluate("sysconfig.get_config_var('Py_GIL_DISABLED')") != "1"; }

inline std::string ScriptPath() { return SourcePath("tests/e2e/python/programs/script.py"); }

inline Args Script(const std::string& mode, const Args& interpreter = {Python()}) {
  return Concat(interpreter, {"-B", ScriptPath(), Program("helper.so"), mode});
}

// The number of the script's line that ends in this comment.
inline std::string LineOf(const std::string& comment) {
  const std::string source = ReadFile(ScriptPath());
  const std::string before = source.substr(0, source.find("# " + comment + "\n"));
  REQUIRE(before.size() < source.size());
  return std::to_string(std::ranges::count(before, '\n') + 1);
}

// The same stacks with only the wanted frames. A name counts without its class or outer function,
// which Python has only from 3.11.
inline FoldedStacks Keeping(const FoldedStacks& whole, const Args& wanted) {
  FoldedStacks kept{.total = whole.total};
  for (const auto& [stack, value] : whole.stacks) {
    Args frames;
    for (const absl::string_view frame : absl::StrSplit(stack, ';')) {
      const std::string name(frame.substr(frame.rfind('.') + 1));
      if (std::ranges::count(wanted, name) != 0) frames.push_back(name);
    }
    kept.stacks[absl::StrJoin(frames, ";")] += value;
  }
  for (const auto& [stack, value] : kept.stacks)
    kept.text += stack + " " + std::to_string(value) + "\n";
  return kept;
}

// What programs/script.py allocates in its mode `shapes`.
inline void CheckShapes(const Recorded& recorded) {
  const FoldedStacks whole = recorded.Folded("alloc_objects", {"--focus=^Allocate$"});
  FoldedStacks found = Keeping(
      whole, {"[truncated]", "[unknown]", "Py_BytesMain", "<module>",   "shapes",      "two_lines",
              "__init__",    "sell",      "through_c",    "CallBack",   "called_back", "consume",
              "produce",     "serve",     "fetch",        "_bootstrap", "in_thread",   "in_child",
              "größe_名",    "descend",   "Allocate"});
  const std::string main = "Py_BytesMain;<module>;shapes;";
  const std::map<std::string, int64_t> expected{
      {main + "two_lines;Allocate", 37},
      {main + "__init__;Allocate", 100},
      {main + "sell;Allocate", 100},
      {main + "through_c;CallBack;called_back;Allocate", 1},
      {main + "consume;produce;Allocate", 10},
      {main + "serve;fetch;Allocate", 1},
      {"_bootstrap;in_thread;Allocate", 1},
      {main + "in_child;Allocate", 1},
      {main + "größe_名;Allocate", 1},
      {main + absl::StrJoin(Args(60, "descend"), ";") + ";Allocate", 1}};
  CHECK_MESSAGE(found.stacks == expected, found.text);
  CHECK(whole.Through(PythonMinor() >= 11 ? "Shop.sell" : "sell") == 100);

  const JsonReport lines = recorded.Json("alloc_objects", {"--by-line", "--focus=^Allocate$"});
  CHECK(lines.Inclusive(ScriptPath() + ":" + LineOf("thirty")) == 30);
  CHECK(lines.Inclusive(ScriptPath() + ":" + LineOf("seven")) == 7);
}

// How its mode `spin` uses the CPU.
inline void CheckShares(const Recorded& recorded) {
  const FoldedStacks samples = Keeping(
      recorded.Folded("samples"),
      {"[truncated]", "[unknown]", "spin", "heavy", "light", "burn", "without_gil", "Spin"});
  INFO(samples.text);
  const auto heavy = static_cast<double>(samples.Through("spin;heavy;burn"));
  CHECK(heavy > 300);
  CHECK(heavy / static_cast<double>(samples.Through("spin;light;burn")) ==
        doctest::Approx(3).epsilon(0.15));
  CHECK(samples.Through("without_gil;Spin") > 100);
  CHECK(samples.Through("without_gil;Spin") == samples.Through("Spin"));
  CHECK(samples.Through("[truncated]") + samples.Through("[unknown]") <= samples.total / 200);
}

}  // namespace profd::test
