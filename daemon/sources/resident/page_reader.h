#pragma once

// Asks /proc what is resident. The process runs on: unlike smaps, pagemap holds the kernel's lock
// on its mappings for no more than 2 MiB at a time.

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "daemon/model/resident/mapping_ledger.h"
#include "daemon/model/resident/page_scan.h"
#include "daemon/model/traced_process.h"

namespace profd {

// In bytes.
struct RssParts {
  uint64_t total() const { return anonymous + files + shared; }

  uint64_t anonymous = 0;
  uint64_t files = 0;
  uint64_t shared = 0;
};

// These give nothing once the process has ended, or runs another program.
std::optional<RssParts> ReadRss(const TracedProcess& traced);
// `was_running` says that it began before the recording did.
// Shared mappings and those of files are read page by page only where `growing` has a range.
std::optional<PageScan> ScanPages(const TracedProcess& traced, bool was_running,
                                  const MappingLedger* growing);

}  // namespace profd
