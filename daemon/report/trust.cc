#include "daemon/report/trust.h"

#include <algorithm>
#include <array>

#include "profile/metrics.h"

namespace profd {
namespace {

constexpr std::array<std::pair<std::string_view, Caveat::Scope>, 11> kMetricScopes = {{
    {kCpu, Caveat::kCpuSamples},
    {kSamples, Caveat::kCpuSamples},
    {kCycles, Caveat::kCpuSamples},
    {kPageFaults, Caveat::kCpuSamples},
    {kAllocObjects, Caveat::kAllocations},
    {kAllocSpace, Caveat::kAllocations},
    {kInuseObjects, Caveat::kLedger},
    {kInuseSpace, Caveat::kLedger},
    {kPeakSpace, Caveat::kLedger},
    {kTempObjects, Caveat::kLedger},
    {kCalls, Caveat::kCallCounts},
}};

}  // namespace

void Trust::Note(const Caveat& caveat) {
  if (std::ranges::count(caveats_, caveat) == 0) caveats_.push_back(caveat);
}

Caveat::Effect Trust::EffectOn(Caveat::Scope scope) const {
  Caveat::Effect worst = Caveat::Effect::kNone;
  for (const Caveat& caveat : caveats_) {
    if ((caveat.scope & scope) != 0) worst = std::max(worst, caveat.effect);
  }
  return worst;
}

Accuracy Trust::AccuracyOf(Caveat::Scope scope) const {
  const Caveat::Effect effect = EffectOn(scope);
  if (effect >= Caveat::Effect::kPartial) return Accuracy::kPartial;
  const bool sampled = effect == Caveat::Effect::kSampled || scope == Caveat::kCpuSamples;
  return sampled ? Accuracy::kSampled : Accuracy::kExact;
}

std::vector<Warning> Trust::Warnings() const {
  std::vector<Warning> warnings;
  for (const Caveat& caveat : caveats_) {
    auto warning = std::ranges::find(warnings, caveat.text, &Warning::text);
    if (warning != warnings.end()) continue;
    warning = warnings.insert(warning, {caveat.code, caveat.text});
    // One text may come with several scopes and effects.
    unsigned scopes = 0;
    for (const Caveat& other : caveats_) {
      if (other.text == caveat.text) scopes |= other.scope;
    }
    if (scopes == Caveat::kEverything) continue;
    for (const auto& [metric, scope] : kMetricScopes) {
      if ((scopes & scope) != 0) warning->metrics.emplace_back(metric);
    }
  }
  return warnings;
}

}  // namespace profd
