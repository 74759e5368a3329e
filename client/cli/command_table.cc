#include <unistd.h>

#include <filesystem>

#include "client/cli/arguments.h"
#include "client/cli/option_table.h"
#include "client/commands/commands.h"
#include "client/report/report.h"
#include "common/error.h"

namespace profd {
namespace {

constexpr uint32_t kRunFreq = 999;

OptionSpec InjectOption() {
  return {"--inject", "", "Load the in-process library: exact heap figures at a low cost",
          [](auto& to, auto&) { to.record.inject = true; }};
}

OptionSpec ScopeOption(std::string name, std::string value, std::string help, Scope::Kind kind) {
  const auto apply = [kind](Invocation& to, const std::string& text) {
    // The daemon's working directory is not ours.
    const bool is_here = kind == Scope::Kind::kCgroup && access(text.c_str(), F_OK) == 0;
    to.scope = {kind, is_here ? std::filesystem::absolute(text).string() : text};
  };
  return {std::move(name), std::move(value), std::move(help), apply, "scope"};
}

OptionGroup ScopeGroup() {
  using enum Scope::Kind;
  return {"In place of PIDs (later processes too; --heap is off unless given)",
          {ScopeOption("--name", "REGEX", "Those whose executable's base name matches", kName),
           ScopeOption("--cgroup", "DIR", "Those in a cgroup, or below it", kCgroup),
           ScopeOption("--unit", "NAME", "Those of a systemd unit", kUnit),
           ScopeOption("--all", "", "The whole machine", kAll)}};
}

OptionGroup ListingGroup() {
  return {"Output",
          {{"--format", "table|json", "How to print (table)", [](Invocation& to, auto& text) {
              to.format = ParseFormat(text);
              if (to.format == Format::kTable || to.format == Format::kJson) return;
              throw UsageError("'" + text + "' is for profiles; use table or json");
            }}}};
}

CommandSpec AttachSpec() {
  const OptionGroup own = {
      "Attaching",
      {{"--duration", "TIME", "Record for so long (10s, 2m), then detach and report",
        [](auto& to, auto& text) { to.duration_ns = ParseDuration(text); }},
       InjectOption()}};
  return {.name = "attach",
          .summary = "Start recording running processes, and print the recording's ID",
          .operands = "PID...",
          .max_operands = kAnyNumber,
          .groups = {ScopeGroup(), own, RecordGroup(), TimelineGroup(), WrapperGroup(true),
                     OutputGroup(), RowGroup(), ViewGroup()},
          .examples =
              "  profctl attach $(pidof redis-server)\n"
              "  profctl attach 1234 --duration 30s -o redis.pb.gz\n"
              "  profctl attach 1234 --inject --heap exact\n"
              "  profctl attach --unit nginx --duration 1m\n",
          .function = DoAttach};
}

CommandSpec RunSpec() {
  return {.name = "run",
          .summary = "Record a command from start to end, and report on standard error",
          .operands = "-- COMMAND...",
          .min_operands = 1,
          .max_operands = kAnyNumber,
          .groups = {RecordGroup(), TimelineGroup(), WrapperGroup(true), OutputGroup(), RowGroup(),
                     ViewGroup()},
          .examples =
              "  profctl run -- sqlite3 shop.db '.read report.sql'\n"
              "  profctl run --heap sampled -o build.pb.gz -- make -j8\n"
              "  profctl run --count-calls 'parse*' -o profile.html -- ./server --check\n",
          .defaults = {.freq = kRunFreq, .heap = HeapMode::kExact},
          .function = DoRun};
}

CommandSpec ReportSpec() {
  return {
      .name = "report",
      .summary = "Show a recording (by PID or ID; the latest by default) or files, merged",
      .operands = "[SOURCE...]",
      .max_operands = kAnyNumber,
      .groups = {RowGroup(), ViewGroup(), WrapperGroup(false), StoredGroup(), OutputGroup()},
      .examples =
          "  profctl report --by-object\n"
          "  profctl report r2 --inuse-space --alloc-fn 'zmalloc*' --tree\n"
          "  profctl report redis.pb.gz -o redis.html\n"
          "  profctl report -o callgrind.out\n"
          "  profctl report --since 1h --where unit=api.service\n"
          "  profctl report --fleet http://ch:8123 --since yesterday --until today --by-object\n",
      .function = DoReport};
}

CommandSpec DiffSpec() {
  const OptionGroup own = {
      "Comparing",
      {{"--fail-above", "PCT", "Exit with 1 on growth above this, beyond sampling noise",
        [](auto& to, auto& text) { to.view.fail_above = ParsePercent(text); }}}};
  return {.name = "diff",
          .summary = "Show what changed between two recordings, files, time ranges or label values",
          .operands = "OLD NEW",
          .min_operands = 2,
          .max_operands = 2,
          .groups = {own, RowGroup(), WrapperGroup(false), StoredGroup(), OutputGroup()},
          .examples =
              "  profctl diff r1 r2\n"
              "  profctl diff old.pb.gz new.pb.gz --alloc-objects --fail-above 5\n"
              "  profctl diff old.pb.gz new.pb.gz -o diff.html\n"
              "  profctl diff 2h..1h 1h..now --where unit=api.service\n"
              "  profctl diff --fleet http://ch:8123 --since 7d release=41 release=42\n",
          .function = DoDiff};
}

CommandSpec TopSpec() {
  const OptionGroup own = {"Watching",
                           {{"--interval", "TIME", "Time between refreshes (1s)",
                             [](auto& to, auto& text) { to.refresh_ns = ParseDuration(text); }},
                            InjectOption()}};
  return {.name = "top",
          .summary = "Show a recording live, attaching meanwhile to a process that has none",
          .operands = "[PID|ID]",
          .max_operands = 1,
          .groups = {own, RecordGroup(), RowGroup(), WrapperGroup(false)},
          .examples =
              "  profctl top $(pidof redis-server)\n"
              "  profctl top r1 --alloc-objects --alloc-fn 'zmalloc*'\n",
          .function = DoTop};
}

}  // namespace

OptionSpec SocketOption() {
  return {"--socket", "PATH",
          std::string("The daemon's ($PROFD_SOCKET, or ") + kDefaultSocket + ")",
          [](auto& to, auto& text) { to.socket = text; }};
}

std::vector<CommandSpec> CommandTable() {
  return {AttachSpec(),
          RunSpec(),
          {.name = "detach",
           .summary = "Stop a recording (the latest by default), which stays readable",
           .operands = "[PID|ID]",
           .max_operands = 1,
           .examples = "  profctl detach\n  profctl detach r2\n",
           .function = DoDetach},
          ReportSpec(),
          DiffSpec(),
          TopSpec(),
          {.name = "list",
           .summary = "List the recordings",
           .groups = {ListingGroup()},
           .examples = "  profctl list --format json\n",
           .function = DoList},
          {.name = "status",
           .summary = "Describe the daemon",
           .groups = {ListingGroup()},
           .examples = "  profctl status\n",
           .function = DoStatus},
          {.name = "doctor",
           .summary = "Check that this machine can profile, and say how to mend it",
           .examples = "  profctl doctor\n",
           .function = DoDoctor},
          FleetSpec()};
}

}  // namespace profd
