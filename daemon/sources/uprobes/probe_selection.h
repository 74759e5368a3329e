#pragma once

// Chooses which instructions of a process to probe, and what each probe means.

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "daemon/model/code/address_space.h"

namespace profd {

inline constexpr size_t kMaxCountedFunctions = 200;

struct Probe {
  std::shared_ptr<CodeFile> file;
  ProbePoint point;
  probe_site site{};  // Only the roles are filled in.
};

// By file and ELF address.
using ProbeKey = std::pair<uint32_t, uint64_t>;
using Probes = std::map<ProbeKey, Probe>;

struct HeapProbes {
  Probes probes;
  // Allocator functions whose results cannot be seen. Their calls are still counted.
  std::vector<std::string> without_exits;
};

// Decodes the allocators in advance, so that SelectHeapProbes is fast. That function reports any
// failures.
void PlanHeapProbes(std::span<const Mapping> mappings);

// With `ledger`, results and frees are probed too; otherwise only what counts calls.
HeapProbes SelectHeapProbes(std::span<const Mapping> mappings, bool ledger);

// Adds to `uncountable` the matching functions that have no place for such a probe.
Probes SelectCallProbes(const std::shared_ptr<CodeFile>& file, std::span<const std::string> globs,
                        std::vector<std::string>& uncountable);

// Whether a hit of this probe can begin an allocation.
bool CountsAllocations(const Probe& probe);

}  // namespace profd
