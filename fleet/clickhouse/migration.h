#pragma once

// Creates the fleet's tables, or upgrades them in place. Each step only adds what is missing, so a
// migration may be interrupted anywhere and run again, while daemons upload.

#include <string>

#include "fleet/clickhouse/connection.h"

namespace profd {

// Throws an Error if this program must not migrate the server for `cluster`, which is empty for a
// single server. It changes nothing.
void CheckCanMigrate(ClickHouse& server, const std::string& cluster);

// Adds the tables and columns that one server lacks. With a cluster, those are its shard and the
// distributed tables. Daemons use those of later versions only after PublishVersion.
void AddMissingTables(ClickHouse& server, const std::string& cluster);

// Throws an Error if a shard lacks a table or a column of the newest version.
void CheckShardsAreMigrated(ClickHouse& server);

// Records the newest version on this server and on all the other shards. Call it only after
// CheckShardsAreMigrated, or uploads will fail.
void PublishVersion(ClickHouse& server);

}  // namespace profd
