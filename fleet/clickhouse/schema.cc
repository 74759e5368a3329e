#include "fleet/clickhouse/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "profile/metric_table.h"
#include "profile/text.h"

namespace profd {
namespace {

struct FleetTable {
  std::string name;
  std::string columns;
  std::string engine;
  // A repeated row must reach the shard of its first copy, in order to replace it.
  std::string shard_by;
};

std::vector<FleetTable> FleetTables(uint32_t version) {
  const std::string by_id =
      "ReplacingMergeTree(seen) ORDER BY id SETTINGS index_granularity = 1024";
  return {{"frames",
           "id UInt64, seen Date, address UInt64, object String, build_id String, allocator UInt8, "
           "functions Array(String), function_files Array(String), start_lines Array(UInt32), "
           "files Array(String), lines Array(UInt32)",
           by_id, "id"},
          {"stacks", "id UInt64, seen Date, frames Array(UInt64)", by_id, "intHash64(id)"},
          {"samples", SampleColumns(version),
           "ReplacingMergeTree() PARTITION BY toDate(time, 'UTC') "
           "ORDER BY (toStartOfHour(time, 'UTC'), host, profile, part) "
           "SETTINGS index_granularity = 256",
           "profile"},
          {"servers", "id UInt64", "ReplacingMergeTree() ORDER BY tuple()", "id"}};
}

struct ServerSchema {
  uint32_t version = 0;
  std::string cluster;  // Empty for a single server.
};

std::optional<ServerSchema> ReadSchema(ClickHouse& server) {
  if (server.Select("EXISTS TABLE profd.schema").Read<uint8_t>() == 0) return std::nullopt;
  RowReader rows = server.Select("SELECT version, cluster FROM profd.schema ORDER BY version DESC");
  if (!rows.More()) return std::nullopt;
  ServerSchema schema;
  rows.Into(schema.version, schema.cluster);
  if (schema.version == 0 || schema.version > NewestSchemaVersion()) {
    throw Error(fmt::format("{} has version {} of the schema, not {}; use the profd that made it",
                            server.url(), schema.version, NewestSchemaVersion()));
  }
  return schema;
}

void RequireCluster(ClickHouse& server, const std::string& cluster) {
  if (server.Select("SELECT 1 FROM system.clusters WHERE cluster = " + SqlString(cluster)).More()) {
    return;
  }
  throw Error(server.url() + " knows no cluster '" + Printable(cluster) +
              "'; add it to the server's remote_servers");
}

}  // namespace

uint32_t NewestSchemaVersion() {
  return std::ranges::max(MetricTable(), {}, &MetricSpec::fleet_schema).fleet_schema;
}

std::vector<std::string_view> FleetMetrics(uint32_t version) {
  std::vector<std::string_view> metrics;
  for (const MetricSpec& metric : MetricTable()) {
    if (metric.fleet_schema <= version) metrics.push_back(metric.name);
  }
  return metrics;
}

std::string SampleColumns(uint32_t version) {
  std::string columns =
      "time DateTime, start_ns Int64, profile UInt64, duration_ns Int64, cpu_time_ns Int64, "
      "event String, freq UInt32, heap_mode String, heap_source String, sample_bytes UInt64, "
      "metrics Array(String), accuracies Array(UInt8), "
      "warnings Array(String), warning_metrics Array(String), "
      "part UInt32, host String, pid Int32, process String, tid Int32, thread String, "
      "label_keys Array(String), label_values Array(String), stack Array(UInt64), ";
  for (const std::string_view metric : FleetMetrics(version)) {
    columns += fmt::format("{} Array(Int64), ", metric);
  }
  return columns +
         "size_stack Array(UInt64), size_max Array(UInt64), size_objects Array(UInt64), "
         "size_bytes Array(UInt64)";
}

std::optional<uint32_t> FindSchemaVersion(ClickHouse& server) {
  const std::optional<ServerSchema> schema = ReadSchema(server);
  return schema ? std::optional(schema->version) : std::nullopt;
}

void CreateSchema(ClickHouse& server, const std::string& cluster, uint32_t version) {
  const std::optional<ServerSchema> existing = ReadSchema(server);
  if (existing && existing->cluster != cluster) {
    throw Error(server.url() + " has the schema for " +
                (existing->cluster.empty() ? "a single server"
                                           : "cluster " + Printable(existing->cluster)) +
                "; keep to that, or drop its database profd first");
  }
  if (existing && existing->version != version) {
    throw Error(
        fmt::format("{} has version {} of the schema, but another server has {}; drop the "
                    "database profd on one of them",
                    server.url(), existing->version, version));
  }
  if (!cluster.empty()) RequireCluster(server, cluster);
  server.Execute("CREATE DATABASE IF NOT EXISTS profd");
  const std::string local = cluster.empty() ? "" : "_local";
  for (const FleetTable& table : FleetTables(version)) {
    server.Execute(fmt::format("CREATE TABLE IF NOT EXISTS profd.{}{} ({}) ENGINE = {}", table.name,
                               local, table.columns, table.engine));
    if (cluster.empty()) continue;
    server.Execute(
        fmt::format("CREATE TABLE IF NOT EXISTS profd.{0} ({1}) ENGINE = Distributed({2}, profd, "
                    "{0}_local, {3})",
                    table.name, table.columns, SqlString(cluster), table.shard_by));
  }
  if (existing) return;
  server.Execute("INSERT INTO profd.servers" + local + " SELECT rand64()");
  // The version is written last, so that no daemon uploads to an incomplete schema.
  server.Execute(
      "CREATE TABLE IF NOT EXISTS profd.schema (version UInt32, cluster String) "
      "ENGINE = ReplacingMergeTree() ORDER BY version");
  server.Execute(
      fmt::format("INSERT INTO profd.schema VALUES ({}, {})", version, SqlString(cluster)));
}

void CheckShards(ClickHouse& server) {
  if (!server.Select("SELECT id FROM profd.servers GROUP BY id HAVING count() > 1").More()) return;
  throw Error("two shards are the same server, which would count its profiles twice");
}

uint32_t CheckSchema(ClickHouse& server) {
  if (const std::optional<uint32_t> version = FindSchemaVersion(server)) return *version;
  throw Error(server.url() + " has no tables of profd's; create them with 'profctl fleet init'");
}

}  // namespace profd
