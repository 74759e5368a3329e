#include "daemon/report/trust.h"

#include <algorithm>

namespace profd {

Caveat::Scope ScopeOf(MetricFamily family) {
  switch (family) {
    case MetricFamily::kSampling:
      return Caveat::kCpuSamples;
    case MetricFamily::kAllocations:
      return Caveat::kAllocations;
    case MetricFamily::kLedger:
      return Caveat::kLedger;
    case MetricFamily::kWaits:
      return Caveat::kWaits;
    case MetricFamily::kResidency:
      return Caveat::kResidency;
    case MetricFamily::kCallCounts:
      break;
  }
  return Caveat::kCallCounts;
}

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
  const bool sampled =
      effect == Caveat::Effect::kSampled || scope == Caveat::kCpuSamples || scope == Caveat::kWaits;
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
    for (const MetricSpec& metric : MetricTable()) {
      if ((scopes & ScopeOf(metric.family)) != 0) warning->metrics.emplace_back(metric.name);
    }
  }
  return warnings;
}

}  // namespace profd
