#include <unistd.h>

#include "client/commands/commands.h"
#include "client/io/terminal.h"
#include "fleet/clickhouse/schema.h"
#include "profile/text.h"

namespace profd {
namespace {

int DoFleet(const Invocation& invocation) {
  const std::vector<std::string>& words = invocation.operands;
  if (words[0] != "init") throw UsageError("fleet takes init URL...; see 'profctl fleet --help'");
  std::vector<ClickHouse> servers;
  for (const std::string& url : std::span(words).subspan(1)) {
    Endpoint endpoint = invocation.fleet;
    endpoint.url = url;
    servers.emplace_back(HttpClient(endpoint));
  }
  // A new server of a cluster must have the same columns as the others.
  uint32_t version = NewestSchemaVersion();
  for (ClickHouse& server : servers) version = FindSchemaVersion(server).value_or(version);
  for (ClickHouse& server : servers) {
    CreateSchema(server, invocation.cluster, version);
    Print(STDOUT_FILENO,
          Printable(server.url()) + " has version " + std::to_string(version) + " of the schema\n");
  }
  try {
    CheckShards(servers.front());
  } catch (const Error& error) {
    Print(STDERR_FILENO, std::string("warning: the cluster is not ready until this has run on each "
                                     "of its servers: ") +
                             error.what() + "\n");
  }
  return 0;
}

}  // namespace

CommandSpec FleetSpec() {
  const OptionGroup own = {
      "ClickHouse",
      {{"--cluster", "NAME", "Make distributed tables; give every server's URL",
        [](auto& to, auto& name) { to.cluster = name; }},
       CredentialsOption(),
       CaFileOption()}};
  return {.name = "fleet",
          .summary = "Create the tables for a fleet's profiles in ClickHouse",
          .operands = "init URL...",
          .min_operands = 2,
          .max_operands = kAnyNumber,
          .groups = {own},
          .examples =
              "  profctl fleet init http://127.0.0.1:8123\n"
              "  profctl fleet init https://ch1:8443 https://ch2:8443 --cluster main\n",
          .function = DoFleet};
}

}  // namespace profd
