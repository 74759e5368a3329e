#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "client/commands/commands.h"
#include "client/commands/shared/listing.h"
#include "client/io/connection.h"
#include "client/io/terminal.h"
#include "common/spelling.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr const char* kListLine = "{:<5} {:<9} {:<8} {:>9} {:>9} {:>12}  {}\n";

std::string ListTable(const Reply& reply) {
  std::string text =
      fmt::format(kListLine, "ID", "STATE", "PID", "TIME", "SAMPLES", "ALLOCATIONS", "COMMAND");
  for (const RecordingInfo& recording : reply.recordings) {
    text += fmt::format(
        kListLine, Printable(recording.id), Spelling(recording.state),
        fmt::to_string(fmt::join(recording.pids, ",")), ClockTime(recording.duration_ns),
        recording.event.empty() ? "-" : std::to_string(recording.samples),
        recording.heap == HeapMode::kOff ? "-" : std::to_string(recording.allocations),
        Printable(recording.command));
  }
  return text;
}

int DoList(const Invocation& invocation) {
  const Reply reply = Ask(invocation.socket, {.command = Command::kList}).reply;
  Print(STDOUT_FILENO, invocation.format == Format::kJson ? ReplyFieldAsJson(reply, "recordings")
                                                          : ListTable(reply));
  return 0;
}

}  // namespace

CommandSpec ListSpec() {
  return {.name = "list",
          .summary = "List the recordings",
          .groups = {ListingGroup()},
          .examples = "  profctl list --format json\n",
          .function = DoList};
}

}  // namespace profd
