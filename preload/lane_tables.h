#pragma once

#include <cstdint>
#include <span>

#include "preload/layout.h"
#include "preload/walk_memo.h"
#include "preload/walker.h"

namespace profd::preload {

struct KnownSite {
  uint64_t hash;
  uint32_t site;
};

// The memory of one lane's caches. Most threads allocate from few stacks, so it starts small, and
// grows for those that outgrow it while the process can afford that. Starts zeroed.
class LaneTables {
 public:
  struct Parts {
    std::span<Walker::CachedRule> rules;
    std::span<KnownSite> known_sites;
    std::span<WalkMemo::Branch> branches;
    std::span<uint64_t> checks;
  };

  // False if there is no memory for even the smallest tables.
  bool Prepare();
  // Replaces the tables with larger, zeroed ones. False if they stay as they are.
  bool Grow(channel::Layout layout);
  Parts parts() const;

 private:
  // The address, with the size's index in its lowest bits. It is one word so that a child that
  // another thread forks at any moment inherits tables that exist.
  uintptr_t tagged_;
  bool refused_;
};

}  // namespace profd::preload
