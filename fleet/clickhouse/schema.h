#pragma once

// The fleet's tables, which docs/fleet.md describes.
//
// The tables of version 1 never change. Daemons of that version insert into profd.samples without
// naming its columns, and stop if profd.schema has any other version. So each later metric is a
// column of profd.extra_samples, and later versions are recorded in profd.migrations.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/clickhouse/connection.h"
#include "profile/profile.h"

namespace profd {

// A version only adds tables and columns, so this program works with later versions too.
uint32_t NewestSchemaVersion();

// The metrics that have a column in profd.samples, in the order of their columns.
std::vector<std::string_view> SampleMetrics();
// The metrics that have a column in profd.extra_samples in that version.
std::vector<std::string_view> ExtraMetrics(uint32_t version);

// The columns of each table, as SQL, in the order in which upload.cc writes them.
std::string SampleColumns();
std::string ExtraColumns(uint32_t version);
// Turns "a UInt8, b String" into "a, b".
std::string ColumnNames(std::string_view columns);

// The SQL for the value of a row's label.
std::string LabelColumn(const std::string& key);

struct FleetTable {
  std::string name;
  std::string columns;
  std::string engine;
  // A repeated row must reach the shard of its first copy, in order to replace it.
  std::string shard_by;
};

// The tables of the newest version that a cluster spreads over its shards: all but profd.schema.
std::vector<FleetTable> FleetTables();

// A stack's ID is its hash, except that the low two bits are the index of its root in this list, or
// 0. Totals and the share of complete stacks can then be computed without looking stacks up.
inline constexpr std::array<std::string_view, 3> kStackRoots = {"[all]", kTruncatedFrame,
                                                                kRuntimeFrame};
inline constexpr uint64_t kStackRootMask = 3;

struct ServerSchema {
  // The table that holds this server's own share of the rows of `table`.
  std::string Local(const std::string& table) const {
    return cluster.empty() ? table : table + "_local";
  }

  uint32_t version = 0;  // Every shard has the tables and columns of this version.
  std::string cluster;   // Empty for a single server.
};

// Nothing if the server has no schema. Throws an Error if it has one that this program cannot use.
std::optional<ServerSchema> FindSchema(ClickHouse& server);

// Like FindSchema, but throws an Error if there is none.
ServerSchema CheckSchema(ClickHouse& server);

// Throws an Error unless every shard has the tables, and is a server of its own.
void CheckShards(ClickHouse& server);

}  // namespace profd
