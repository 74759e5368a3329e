#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "daemon/sources/services.h"
#include "daemon/sources/uprobes/probe_set.h"

namespace profd {

// The probes that one process has for one purpose. The group grows as the process maps more code.
class ProbeGroup {
 public:
  ProbeGroup(Services& services, target_key target, bool guarded)
      : services_(services), target_(target), guarded_(guarded) {}

  bool guarded() const { return guarded_; }
  bool empty() const { return sets_.empty(); }

  // Places those that are not in place yet, and returns them.
  Probes Add(Probes wanted);
  void Disarm();
  // Hands the probes over for removal, which is slow. Their hits are remembered.
  std::vector<std::unique_ptr<ProbeSet>> Release();
  // Like Release, and from then on Add only says which probes would have been new.
  std::vector<std::unique_ptr<ProbeSet>> Close();
  void RemoveInBackground();
  bool has_been_hit() const { return !hit_.empty(); }
  bool WasHit(const ProbeKey& key) const { return hit_.contains(key); }

  // Keeps the probes alive past a thread's exit. False if some hits may have been missed.
  bool SurviveExit(pid_t thread);

  // Removes the breakpoints that children inherit from their parent, which would only slow them
  // down.
  void ClearFromChildren();

 private:
  Services& services_;
  const target_key target_;
  const bool guarded_;
  std::vector<std::unique_ptr<ProbeSet>> sets_;
  std::set<ProbeKey> hit_;
  std::optional<std::set<ProbeKey>> placed_before_closing_;
};

}  // namespace profd
