#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "common/resident_part.h"
#include "daemon/model/heap/ledger_report.h"

namespace profd {

// The private memory that one stack has mapped, less any blocks in it. The report decides by the
// stack's names whether it is the program's, an allocator's or our own.
struct MappedByStack {
  uint64_t AllBytes() const { return resident_bytes + other_bytes; }

  uint64_t resident_bytes = 0;
  uint64_t other_bytes = 0;  // Of files, shared memory and thread stacks, which are parts too.
  uint64_t ranges = 0;
  int64_t mean_age_ns = 0;
  int64_t growth = 0;  // Bytes a second, over the second half of the recording.
};

// One process's RSS at one moment.
struct ResidentSplit {
  uint64_t& operator[](ResidentPart part) { return parts.at(static_cast<size_t>(part)); }

  uint64_t Total() const {
    uint64_t total = 0;
    for (const uint64_t bytes : parts) total += bytes;
    for (const StackHolding& held : blocks) total += held.bytes;
    for (const auto& [stack, mapped] : mappings) total += mapped.resident_bytes;
    return total;
  }

  std::array<uint64_t, Spellings(ResidentPart{}).size()> parts{};
  std::vector<StackHolding> blocks;  // Their resident bytes.
  std::map<StackId, MappedByStack> mappings;
  bool follows_blocks = false;  // If not, kSlack holds the blocks too.
};

}  // namespace profd
