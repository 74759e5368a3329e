#pragma once

#include <string_view>
#include <vector>

#include "daemon/model/caveat.h"
#include "profile/metric_table.h"
#include "profile/profile.h"

namespace profd {

// The scope of the caveats that concern a family of metrics.
Caveat::Scope ScopeOf(MetricFamily family);

// How far each part of a profile can be trusted, given its caveats.
class Trust {
 public:
  void Note(const Caveat& caveat);

  // The worst of those that concern the scope.
  Caveat::Effect EffectOn(Caveat::Scope scope) const;
  Accuracy AccuracyOf(Caveat::Scope scope) const;
  std::vector<Warning> Warnings() const;
  const std::vector<Caveat>& caveats() const { return caveats_; }

 private:
  std::vector<Caveat> caveats_;
};

}  // namespace profd
