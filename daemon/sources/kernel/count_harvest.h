#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <vector>

#include "daemon/sources/kernel/kernel.h"

namespace profd {

// Reads the BPF maps of counts while the programs go on adding to them. For one thread at a time.
class CountHarvest {
 public:
  struct Gain {
    count_key key;
    count_value value;
  };

  explicit CountHarvest(Kernel& kernel) : kernel_(kernel) {}

  // What has been added since the last call. Entries of old generations leave the maps. Even an
  // empty map takes time to scan, so the callees' is skipped while no recording counts calls.
  std::vector<Gain> Collect(bool counts_calls);

 private:
  using KeyWords = std::array<uint64_t, sizeof(count_key) / sizeof(uint64_t)>;

  // True if the map had any entry.
  bool CollectFrom(const BpfMap<count_key, count_value>& map, std::vector<Gain>& gains);

  Kernel& kernel_;
  bool had_callee_counts_ = false;
  uint32_t generation_ = 0;
  int64_t generation_began_ = 0;
  absl::flat_hash_map<KeyWords, amount> collected_;  // Of the entries that are still in the map.
};

}  // namespace profd
