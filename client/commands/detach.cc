#include <unistd.h>

#include "client/cli/arguments.h"
#include "client/commands/commands.h"
#include "client/commands/shared/recording.h"
#include "client/io/terminal.h"
#include "common/error.h"

namespace profd {
namespace {

int DoDetach(const Invocation& invocation) {
  const std::string recording = invocation.operands.empty() ? "" : invocation.operands[0];
  if (!invocation.operands.empty() && !NamesRecording(recording)) {
    throw UsageError("'" + recording + "' is neither a PID nor an ID; 'profctl list' shows both");
  }
  const Request request{.command = Command::kDetach, .recording = recording};
  Print(STDOUT_FILENO, AskWithProgress("Detaching", invocation.socket, request).id + "\n");
  return 0;
}

}  // namespace

CommandSpec DetachSpec() {
  return {.name = "detach",
          .summary = "Stop a recording (the latest by default), which stays readable",
          .operands = "[PID|ID]",
          .max_operands = 1,
          .examples = "  profctl detach\n  profctl detach r2\n",
          .function = DoDetach};
}

}  // namespace profd
