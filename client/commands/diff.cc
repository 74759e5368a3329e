#include <algorithm>
#include <utility>

#include "client/cli/arguments.h"
#include "client/commands/commands.h"
#include "client/commands/shared/reporting.h"
#include "client/commands/shared/stored_profiles.h"
#include "client/io/progress.h"
#include "client/io/terminal.h"
#include "client/report/report.h"
#include "common/error.h"

namespace profd {
namespace {

std::pair<Profile, Profile> LoadSides(const Invocation& invocation, const ViewOptions& view) {
  if (auto stored = LoadStoredPair(invocation, view)) return std::move(*stored);
  return {LoadSource(invocation.socket, invocation.operands[0]),
          LoadSource(invocation.socket, invocation.operands[1])};
}

int DoDiff(const Invocation& invocation) {
  const ViewOptions view = CheckedView(invocation);
  const DiffReport diff = [&] {
    const Progress progress("Comparing");
    auto [before, after] = LoadSides(invocation, view);
    return RenderDiff(std::move(before), std::move(after), view, DestinationTerminal(invocation));
  }();
  Deliver(invocation, [&](const ByteSink& sink) { sink(diff.text); });
  if (view.format != Format::kTable || !invocation.output.empty())
    std::ranges::for_each(diff.remarks, Tell);
  if (!diff.failure.empty()) throw Error(diff.failure);
  return 0;
}

}  // namespace

CommandSpec DiffSpec() {
  const OptionGroup own = {
      "Comparing",
      {{"--fail-above", "PCT", "Exit with 1 on growth above this, beyond sampling noise",
        [](auto& to, auto& text) { to.view.fail_above = ParsePercent(text); }},
       PerSecondOption()}};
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

}  // namespace profd
