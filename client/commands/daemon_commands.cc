#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "client/commands/commands.h"
#include "client/commands/fleet/collection_status.h"
#include "client/io/connection.h"
#include "client/io/terminal.h"
#include "common/clock.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr const char* kListLine = "{:<5} {:<9} {:<8} {:>9} {:>9} {:>12}  {}\n";

// Scripts get the fields that the socket carries.
nlohmann::json WireForm(const Reply& reply, const char* field) {
  return nlohmann::json::parse(Encode(reply)).at(field);
}

std::string ClockTime(int64_t nanoseconds) {
  const int64_t seconds = nanoseconds / kSecond;
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string ListTable(const Reply& reply) {
  const nlohmann::json spelled = WireForm(reply, "recordings");
  std::string text =
      fmt::format(kListLine, "ID", "STATE", "PID", "TIME", "SAMPLES", "ALLOCATIONS", "COMMAND");
  for (size_t i = 0; i < reply.recordings.size(); ++i) {
    const RecordingInfo& recording = reply.recordings[i];
    text += fmt::format(
        kListLine, Printable(recording.id), spelled[i].value("state", ""),
        fmt::to_string(fmt::join(recording.pids, ",")), ClockTime(recording.duration_ns),
        recording.event.empty() ? "-" : std::to_string(recording.samples),
        recording.heap == HeapMode::kOff ? "-" : std::to_string(recording.allocations),
        Printable(recording.command));
  }
  return text;
}

std::string StatusTable(const DaemonStatus& status, const std::string& socket) {
  return fmt::format(
             "profd          {}, PID {}, up {}\n"
             "socket         {}\n"
             "kernel         {}\n"
             "cycle counter  {}\n"
             "memory         {} MiB\n"
             "recordings     {} active, {} stored\n",
             Printable(status.version), status.pid, ClockTime(status.uptime_ns), Printable(socket),
             Printable(status.kernel),
             status.has_cycle_counter ? "yes" : "none; cpu-clock is sampled",
             status.resident_bytes >> 20, status.active_recordings, status.stored_recordings) +
         CollectionLines(status.collection.value_or(CollectionStatus{}));
}

}  // namespace

int DoList(const Invocation& invocation) {
  const Reply reply = Ask(invocation.socket, {.command = Command::kList}).reply;
  Print(STDOUT_FILENO,
        invocation.format == Format::kJson
            ? WireForm(reply, "recordings").dump(2, ' ', /*ensure_ascii=*/true) + "\n"
            : ListTable(reply));
  return 0;
}

int DoStatus(const Invocation& invocation) {
  const Reply reply = Ask(invocation.socket, {.command = Command::kStatus}).reply;
  Print(STDOUT_FILENO, invocation.format == Format::kJson
                           ? WireForm(reply, "status").dump(2, ' ', /*ensure_ascii=*/true) + "\n"
                           : StatusTable(reply.status.value_or(DaemonStatus{}), invocation.socket));
  return 0;
}

}  // namespace profd
