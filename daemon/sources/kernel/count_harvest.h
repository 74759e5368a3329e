#pragma once

#include <map>
#include <vector>

#include "daemon/sources/kernel/programs.h"

namespace profd {

// Reads the BPF map of counts while the programs go on adding to it.
class CountHarvest {
 public:
  struct Gain {
    count_key key;
    count_value value;
  };

  explicit CountHarvest(Programs& programs) : programs_(programs) {}

  // What has been added since the last call. Entries of old generations leave the map.
  std::vector<Gain> Collect();

 private:
  struct KeyOrder {
    bool operator()(const count_key& a, const count_key& b) const;
  };

  Programs& programs_;
  uint32_t generation_ = 0;
  int64_t generation_began_ = 0;
  std::map<count_key, amount, KeyOrder> collected_;
};

}  // namespace profd
