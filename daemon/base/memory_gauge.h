#pragma once

#include <cstdint>
#include <vector>

namespace profd {

// All in bytes.
struct MemoryUse {
  uint64_t daemon = 0;   // Resident, without the BPF maps that it has mapped.
  uint64_t workers = 0;  // Resident, of all the daemon's child processes.
  uint64_t bpf_maps = 0;
  // The part of those three that the kernel cannot reclaim. It excludes the pages of files.
  uint64_t unreclaimable = 0;

  uint64_t total() const { return daemon + workers + bpf_maps; }
};

// The daemon's own anonymous memory. It is much cheaper to read than a whole MemoryUse.
uint64_t ReadOwnHeapBytes();

// Measures the memory of the daemon, its workers and its BPF maps. Thread-safe.
class MemoryGauge {
 public:
  // Finds the BPF maps, which must exist by now and outlive the gauge.
  MemoryGauge();

  // Takes about a millisecond. Before Linux 6.4 it counts the maps' entries, which takes longer.
  MemoryUse Read() const;

 private:
  std::vector<int> maps_;
  uint64_t mapped_map_bytes_ = 0;
};

}  // namespace profd
