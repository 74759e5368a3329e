#pragma once

#include <atomic>
#include <cstdint>

#include "bpf/shared.h"
#include "daemon/base/bpf_map.h"

namespace profd {

// The maps that the daemon shares with the BPF programs. Thread-safe.
class KernelMaps {
 public:
  // A number for a list, table, probe set or site, different from all the others.
  uint32_t NewId() { return ++last_id_; }
  uint32_t NewSerial() { return NewId() * 2 + 1; }

  BpfMap<target_key, target> targets;
  BpfMap<uint32_t, int> cgroups;
  BpfMap<count_key, count_value> counts;
  BpfMap<count_key, count_value> callee_counts;
  BpfMap<uint32_t, losses> recording_losses;
  BpfMap<uint32_t, layout> layouts;
  BpfMap<uint32_t, script_layout> script_layouts;
  BpfMap<item_key, code_mapping> code_mappings;
  BpfMap<item_key, row_page> row_pages;
  BpfMap<uint64_t, probe_site> probe_sites;
  BpfMap<uint32_t, uint32_t> armed_sets;
  BpfMap<inner_return, uint8_t> inner_returns;
  BpfMap<uint32_t, thread_sampler> thread_samplers;

 private:
  std::atomic<uint32_t> last_id_ = 0;
};

}  // namespace profd
