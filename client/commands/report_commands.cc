#include <unistd.h>

#include "client/cli/arguments.h"
#include "client/commands/commands.h"
#include "client/commands/fleet/stored_profiles.h"
#include "client/io/connection.h"
#include "client/io/output_file.h"
#include "client/io/progress.h"
#include "client/io/terminal.h"
#include "client/report/report.h"
#include "common/error.h"
#include "profile/formats/pprof.h"

namespace profd {
namespace {

Profile LoadSource(const std::string& socket, const std::string& source) {
  if (!NamesRecording(source)) return LoadProfile(source);
  return ReadPprof(FetchSavedProfile(socket, source));
}

Profile LoadSources(const Invocation& invocation, const ViewOptions& view) {
  if (auto stored = LoadStored(invocation, view)) return std::move(*stored);
  if (invocation.operands.empty()) return ReadPprof(FetchSavedProfile(invocation.socket, ""));
  std::vector<Profile> profiles;
  profiles.reserve(invocation.operands.size());
  for (const std::string& source : invocation.operands) {
    profiles.push_back(LoadSource(invocation.socket, source));
  }
  return MergeProfiles(std::move(profiles));
}

std::pair<Profile, Profile> LoadSides(const Invocation& invocation, const ViewOptions& view) {
  if (auto stored = LoadStoredPair(invocation, view)) return std::move(*stored);
  return {LoadSource(invocation.socket, invocation.operands[0]),
          LoadSource(invocation.socket, invocation.operands[1])};
}

// Finds every mistake that it can before any work is done.
ViewOptions CheckedView(const Invocation& invocation) {
  ViewOptions view = invocation.view;
  view.format = invocation.format ? *invocation.format
                                  : FormatOfFileName(invocation.output).value_or(view.format);
  Validate(view);
  if (!invocation.output.empty()) {
    CheckWritable(invocation.output);
  } else if (view.format == Format::kPprof && isatty(STDOUT_FILENO) != 0) {
    throw UsageError("a pprof file is not for a terminal; save it with -o profile.pb.gz");
  }
  return view;
}

Terminal DestinationTerminal(const Invocation& invocation) {
  return invocation.output.empty() ? TerminalOn(STDOUT_FILENO) : Terminal{};
}

void Deliver(const Invocation& invocation, std::string_view bytes) {
  if (invocation.output.empty()) {
    Print(STDOUT_FILENO, bytes);
  } else {
    WriteOutput(invocation.output, bytes);
  }
}

}  // namespace

int DoReport(const Invocation& invocation) {
  const ViewOptions view = CheckedView(invocation);
  const std::string report = [&] {
    const Progress progress("Making the report");
    return RenderReport(LoadSources(invocation, view), view, DestinationTerminal(invocation));
  }();
  Deliver(invocation, report);
  return 0;
}

int DoDiff(const Invocation& invocation) {
  const ViewOptions view = CheckedView(invocation);
  const DiffReport diff = [&] {
    const Progress progress("Comparing");
    auto [before, after] = LoadSides(invocation, view);
    return RenderDiff(std::move(before), std::move(after), view, DestinationTerminal(invocation));
  }();
  Deliver(invocation, diff.text);
  if (!diff.failure.empty()) throw Error(diff.failure);
  return 0;
}

}  // namespace profd
