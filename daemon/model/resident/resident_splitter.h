#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "daemon/model/heap/ledger.h"
#include "daemon/model/resident/mapping_ledger.h"
#include "daemon/model/resident/page_scan.h"
#include "daemon/model/resident/resident_split.h"

namespace profd {

// Says whose each resident page of one process is, reading after reading. Not thread-safe.
class ResidentSplitter {
 public:
  using BlockVisitor = std::function<void(std::span<const BlockPlace>)>;
  // Passes all live blocks to the visitor. False if blocks are not followed.
  using BlockSource = std::function<bool(const BlockVisitor&)>;

  // If it was running before the recording, the pages of the first reading are from before the
  // attach, for as long as they stay and nothing newer claims them.
  // If it `sees_mappings`, one that the ledger lacks is from before then too.
  explicit ResidentSplitter(bool was_running, bool sees_mappings = false)
      : was_running_(was_running), sees_mappings_(sees_mappings) {}

  ResidentSplit Split(const PageScan& scan, const MappingLedger& mappings,
                      const BlockSource& blocks, int64_t now);

 private:
  std::vector<PageSet> FindOlderPages(const PageScan& scan) const;

  const bool was_running_;
  const bool sees_mappings_;
  std::optional<std::vector<PageSet>> older_pages_;
  // Ranges in which a block has been seen, by their start and birth.
  std::set<std::pair<uint64_t, int64_t>> allocators_ranges_;
};

}  // namespace profd
