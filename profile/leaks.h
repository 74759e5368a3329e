#pragma once

// The blocks that are still held, by stack, and what a recording can say of them.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace profd {

// Blocks in use that have one stack, whatever their thread.
struct Leak {
  NodeId stack = kRootNode;
  int64_t bytes = 0;
  int64_t objects = 0;
  // Set if the runtime keeps these blocks until exit, so they are not a leak.
  bool runtime = false;
  std::string_view through;  // See WentThrough.
  bool is_mapped = false;    // They are mappings that grow, and `bytes` are their resident bytes.

  // The rest count only the blocks of live processes; see Retention.
  int64_t growth = 0;
  std::optional<int64_t> mean_age_ns;
  // Enough blocks from before the attach were freed meanwhile to explain much of the growth, as
  // when a full cache renews its entries.
  bool may_replace_older = false;
};

// Whether a process was attached to and still ran at the end, so that no exit shows its leaks.
bool HasLiveHeap(const Profile& profile);

// The part of what is in use that belongs to processes which have ended.
int64_t BytesLeftAtExit(const Profile& profile);

// The frees of blocks from before the attach.
int64_t CountOlderFrees(const Profile& profile);

// Returns the largest first, or with a live heap the fastest growing, and the runtime's blocks
// last. Throws an Error if frees were not recorded.
std::vector<Leak> FindLeaks(const Profile& profile);

// Says why a live heap's leaks cannot be told from its other blocks yet, if that is so.
std::optional<Warning> DoubtAboutLeaks(const Profile& profile);

}  // namespace profd
