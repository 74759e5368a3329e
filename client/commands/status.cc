#include <fmt/format.h>
#include <unistd.h>

#include "client/commands/commands.h"
#include "client/commands/shared/listing.h"
#include "client/commands/status/collection_status.h"
#include "client/io/connection.h"
#include "client/io/terminal.h"
#include "profile/text.h"

namespace profd {
namespace {

std::string MemoryText(const DaemonStatus& status) {
  std::string text = fmt::format("{} MiB", status.resident_bytes >> 20);
  if (!status.memory) return text;
  const MemoryStatus& memory = *status.memory;
  return text + fmt::format(
                    ": daemon {}, workers {}, BPF maps {}\n"
                    "memory budget  {} of {} MiB taken, under a limit of {} MiB",
                    memory.daemon_bytes >> 20, memory.worker_bytes >> 20,
                    memory.bpf_map_bytes >> 20, memory.committed_bytes >> 20,
                    memory.budget_bytes >> 20, memory.limit_bytes >> 20);
}

std::string StatusTable(const DaemonStatus& status, const std::string& socket) {
  return fmt::format(
             "profd          {}, PID {}, up {}\n"
             "socket         {}\n"
             "kernel         {}\n"
             "cycle counter  {}\n"
             "memory         {}\n"
             "recordings     {} active, {} stored\n",
             Printable(status.version), status.pid, ClockTime(status.uptime_ns), Printable(socket),
             Printable(status.kernel),
             status.has_cycle_counter ? "yes" : "none; cpu-clock is sampled", MemoryText(status),
             status.active_recordings, status.stored_recordings) +
         CollectionLines(status.collection.value_or(CollectionStatus{}));
}

int DoStatus(const Invocation& invocation) {
  const Reply reply = Ask(invocation.socket, {.command = Command::kStatus}).reply;
  Print(STDOUT_FILENO, invocation.format == Format::kJson
                           ? ReplyFieldAsJson(reply, "status")
                           : StatusTable(reply.status.value_or(DaemonStatus{}), invocation.socket));
  return 0;
}

}  // namespace

CommandSpec StatusSpec() {
  return {.name = "status",
          .summary = "Describe the daemon",
          .groups = {ListingGroup()},
          .examples = "  profctl status\n",
          .function = DoStatus};
}

}  // namespace profd
