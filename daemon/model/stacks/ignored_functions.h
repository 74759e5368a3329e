#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>

#include "daemon/model/stacks/stack_store.h"
#include "profile/allocation_filter.h"

namespace profd {

// Applies --ignore-fn while recording, since the ledger's peak depends on it. It waits for the
// worker, so its caller must hold no lock that others need. For one thread at a time.
class IgnoredFunctions {
 public:
  IgnoredFunctions(const StackStore& store, const AllocationFilter& filter)
      : store_(store), filter_(filter) {}

  // `stack` begins at the root. Only as many frames are named as the answer needs.
  bool Ignores(std::span<const Frame> stack);

 private:
  enum class Verdict : uint8_t { kAskCaller, kCounted, kIgnored };

  Verdict Judge(const Frame& frame) const;

  const StackStore& store_;
  const AllocationFilter& filter_;
  absl::flat_hash_map<Frame, Verdict> verdicts_;
};

}  // namespace profd
