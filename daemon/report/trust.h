#pragma once

#include <string_view>
#include <vector>

#include "daemon/model/caveat.h"
#include "profile/profile.h"

namespace profd {

// How far each part of a profile can be trusted, given its caveats.
class Trust {
 public:
  void Note(const Caveat& caveat);

  // The worst of those that concern the scope.
  Caveat::Effect EffectOn(Caveat::Scope scope) const;
  Accuracy AccuracyOf(Caveat::Scope scope) const;
  std::vector<Warning> Warnings() const;

 private:
  std::vector<Caveat> caveats_;
};

}  // namespace profd
