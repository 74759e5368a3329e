#include "client/report/script_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "profile/metric_table.h"
#include "profile/metrics.h"
#include "profile/own_code.h"
#include "profile/scripts.h"
#include "profile/text.h"

namespace profd {

std::vector<std::string> DescribeScripts(const Scene& scene) {
  constexpr size_t kMostFunctions = 3;
  constexpr size_t kWidestName = 36;
  constexpr double kLeastShare = 0.03;
  const Profile& profile = scene.profile;
  if (!IsCpuMetric(scene.metric.name) || !HasScripts(profile) || scene.options.view != View::kRows)
    return {};
  struct Use {
    int64_t total = 0;
    FunctionId function = 0;
    std::map<uint32_t, int64_t> lines;
  };
  std::vector<Use> uses(profile.functions.size());
  const std::vector<NodeId> callers = FindOwnScriptCallers(profile);
  for (SampleId id = 0; id < profile.samples.size(); ++id) {
    const NodeId caller = callers[profile.samples[id].node];
    if (caller == kRootNode || scene.metric.values[id] == 0) continue;
    const Line& line = profile.locations[profile.nodes[caller].location].lines.front();
    Use& use = uses[line.function];
    use.function = line.function;
    use.total += scene.metric.values[id];
    use.lines[line.line] += scene.metric.values[id];
  }
  const int64_t total = Total(scene.metric);
  std::erase_if(uses, [&](const Use& use) { return Fraction(use.total, total) < kLeastShare; });
  std::ranges::stable_sort(uses, std::greater(), &Use::total);
  uses.resize(std::min(uses.size(), kMostFunctions));
  std::vector<std::string> facts;
  for (const Use& use : uses) {
    const Function& function = profile.functions[use.function];
    const auto line = std::ranges::max_element(use.lines, {}, [](auto& at) { return at.second; });
    const std::string place = PlaceOf(profile, {function.file, line->first});
    facts.push_back(
        fmt::format("{}{}{} {}", facts.empty() ? "Python, with its library calls: " : "",
                    CutEnd(Printable(function.name), kWidestName),
                    place.empty() ? "" : " (" + CutEnd(Printable(place), kWidestName) + ")",
                    ShowShare(use.total, total)));
  }
  return facts;
}

}  // namespace profd
