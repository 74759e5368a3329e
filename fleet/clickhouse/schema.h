#pragma once

// The fleet's tables, which docs/fleet.md describes.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/clickhouse/connection.h"
#include "profile/profile.h"

namespace profd {

// The versions of the schema differ only in which metrics have a column in profd.samples. A server
// keeps the version that it was created with, and this program works with any up to the newest.
uint32_t NewestSchemaVersion();

// The metrics that have a column in that version, in the order of their columns.
std::vector<std::string_view> FleetMetrics(uint32_t version);

// The columns of profd.samples, as SQL, in the order in which upload.cc writes them.
std::string SampleColumns(uint32_t version);

// A stack's ID is its hash, except that the low two bits are the index of its root in this list, or
// 0. Totals and the share of complete stacks can then be computed without looking stacks up.
inline constexpr std::array<std::string_view, 3> kStackRoots = {"[all]", kTruncatedFrame,
                                                                kRuntimeFrame};
inline constexpr uint64_t kStackRootMask = 3;

// The version of the schema that the server has, if it has one.
std::optional<uint32_t> FindSchemaVersion(ClickHouse& server);

// Creates the tables that one server lacks. With a cluster, those are its shard and the distributed
// tables.
void CreateSchema(ClickHouse& server, const std::string& cluster, uint32_t version);

// Throws an Error unless every shard has the tables, and is a server of its own.
void CheckShards(ClickHouse& server);

// Returns the version of the server's tables. Throws an Error if it has none, or a later version.
uint32_t CheckSchema(ClickHouse& server);

}  // namespace profd
