#include <fcntl.h>

#include <exception>

#include "client/commands/commands.h"
#include "client/io/terminal.h"
#include "common/error.h"
#include "common/unique_fd.h"

namespace {

// Fills any closed standard stream with /dev/null, so that no descriptor of ours takes its number.
// The filler is close-on-exec, so a profiled command still finds the stream closed.
void ReserveStandardStreams() {
  while (true) {
    profd::UniqueFd null(open("/dev/null", O_RDWR | O_CLOEXEC));
    if (!null || null.get() > STDERR_FILENO) return;
    null.Release();
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    ReserveStandardStreams();
    const profd::Invocation invocation = profd::ParseCommandLine({argv + 1, argv + argc});
    if (invocation.command != nullptr) return invocation.command(invocation);
    profd::Print(STDOUT_FILENO, invocation.help);
    return 0;
  } catch (const profd::UsageError& error) {
    profd::Tell(error.what());
    return 2;
  } catch (const std::exception& error) {
    profd::Tell(error.what());
    return 1;
  }
}
