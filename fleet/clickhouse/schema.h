#pragma once

// The fleet's tables, which docs/fleet.md describes.

#include <array>
#include <cstdint>
#include <string>

#include "fleet/clickhouse/connection.h"
#include "profile/metrics.h"

namespace profd {

inline constexpr uint32_t kSchemaVersion = 1;

// Each has a column in profd.samples.
inline constexpr std::array kFleetMetrics = {
    kCpu,          kSamples,    kCycles,    kPageFaults,  kAllocObjects, kAllocSpace,
    kInuseObjects, kInuseSpace, kPeakSpace, kTempObjects, kCalls};

// A stack's ID is its hash, but for the low two bits: the index here of its root, or 0. So totals
// and the share of complete stacks need no look-up.
inline constexpr std::array<std::string_view, 3> kStackRoots = {"[all]", kTruncatedFrame,
                                                                kRuntimeFrame};
inline constexpr uint64_t kStackRootMask = 3;

// Creates what one server lacks; with a cluster, its shard and the distributed tables.
void CreateSchema(ClickHouse& server, const std::string& cluster);

// Throws an Error unless every shard has the tables, and is a server of its own.
void CheckShards(ClickHouse& server);

// Throws an Error unless the server has this version's tables.
void CheckSchema(ClickHouse& server);

}  // namespace profd
