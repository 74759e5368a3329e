#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "daemon/sources/kernel/kernel.h"
#include "daemon/sources/uprobes/probe_selection.h"

namespace profd {

// A set of uprobes that is scoped to one process. They become active together, once all are in
// place. The destructor removes them, the busiest first, and may take a tenth of a second for each.
class ProbeSet {
 public:
  // With `guarded`, their cost is added to the target's account.
  ProbeSet(Kernel& kernel, target_key target, Probes probes, bool guarded);
  ProbeSet(const ProbeSet&) = delete;
  ProbeSet& operator=(const ProbeSet&) = delete;
  ~ProbeSet();

  // Both throw if the kernel refuses; the destructor cleans up.
  void Insert();
  void Arm();
  void Disarm();

  // The kernel keeps probes in a process only while this thread lives.
  pid_t anchor() const { return anchor_; }
  // Moves the anchor to another thread. This works only with multi-uprobe links, and misses no
  // hits.
  void Reanchor();

  const Probes& probes() const { return probes_; }
  uint64_t Hits(const ProbeKey& key) const;

 private:
  struct Installed {
    uint64_t cookie = 0;
    UniqueFd event;
    UniqueFd link;
  };

  void LinkEachFile();

  Kernel& kernel_;
  const target_key target_;
  const Probes probes_;
  const bool guarded_;
  const uint32_t id_;
  pid_t anchor_ = 0;
  std::map<ProbeKey, Installed> installed_;
  std::vector<UniqueFd> held_;  // Multi-uprobe links, and the events of earlier anchors.
};

}  // namespace profd
