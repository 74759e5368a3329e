#pragma once

#include <linux/futex.h>
#include <sys/types.h>

#include <cstdint>
#include <memory>

#include "preload/layout.h"

namespace profd {

struct RegionUnmapper {
  channel::Layout layout;
  void operator()(channel::Header* region) const;
};
using MappedRegion = std::unique_ptr<channel::Header, RegionUnmapper>;

inline channel::Layout LayoutOf(const MappedRegion& region) { return region.get_deleter().layout; }

// Maps the session's memory that a process has published. Null unless it is anonymous shared
// memory, or a sealed memory file, of the right size: the process cannot shrink those, so touching
// them cannot raise SIGBUS or block. `file` is channel::Control's `region_file`.
MappedRegion MapRegion(pid_t pid, uint64_t tagged_address, uint32_t file = 0);

// Makes the calling thread the region's owner, for as long as both live. However the daemon ends,
// the kernel then tells the library.
class Ownership {
 public:
  Ownership(channel::Header& region, const channel::Settings& settings);
  Ownership(const Ownership&) = delete;
  Ownership& operator=(const Ownership&) = delete;
  ~Ownership();

  // False if it had an owner already, or the library had given up waiting.
  explicit operator bool() const { return owned_; }

 private:
  channel::Header& region_;
  bool owned_ = false;
  // The list is kept here, out of the process's reach. A robust mutex would keep it in the region.
  robust_list entry_{};
  robust_list_head list_{};
  robust_list_head* previous_list_ = nullptr;
};

}  // namespace profd
