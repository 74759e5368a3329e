#include "client/recording.h"

#include "client/arguments.h"
#include "client/connection.h"
#include "client/output_file.h"
#include "client/progress.h"
#include "client/report/report.h"
#include "client/terminal.h"
#include "common/error.h"
#include "profile/formats/pprof.h"

namespace profd {
namespace {

// --format belongs to the file if there is one, and otherwise to the printed report.
ViewOptions PrintedView(const Invocation& invocation) {
  ViewOptions view = invocation.view;
  if (invocation.output.empty()) view.format = invocation.format.value_or(Format::kTable);
  return view;
}

ViewOptions SavedView(const Invocation& invocation) {
  ViewOptions view = invocation.view;
  view.format =
      invocation.format.value_or(FormatOfFileName(invocation.output).value_or(Format::kPprof));
  return view;
}

}  // namespace

void CheckRecordingPlan(const Invocation& invocation) {
  Validate(invocation.record);
  Validate(PrintedView(invocation));
  if (invocation.output.empty()) {
    if (invocation.format == Format::kPprof) throw UsageError("--format pprof needs -o FILE");
    return;
  }
  if (SavedView(invocation).format != Format::kPprof) Validate(SavedView(invocation));
  CheckWritable(invocation.output);
}

RecordingInfo AttachToOperands(const Invocation& invocation) {
  const bool by_pid = invocation.scope.kind == Scope::Kind::kPids;
  if (by_pid == invocation.operands.empty()) {
    throw UsageError("give either PIDs, or one of --name, --cgroup, --unit and --all");
  }
  Request request{
      .command = Command::kAttach, .scope = invocation.scope, .options = invocation.record};
  if (!by_pid && !invocation.heap_given) request.options.heap = HeapMode::kOff;
  for (const std::string& pid : invocation.operands) request.pids.push_back(ParsePid(pid));
  const Progress progress("Attaching");
  return AskAboutRecording(invocation.socket, request);
}

RecordingInfo Detach(const std::string& socket, const std::string& recording) {
  const Progress progress("Detaching");
  return AskAboutRecording(socket, {.command = Command::kDetach, .recording = recording});
}

std::string FinishRecording(const std::string& socket, const std::string& id) {
  Detach(socket, id);
  const Progress progress("Naming functions");
  return FetchSavedProfile(socket, id);
}

void SaveRecording(const Invocation& invocation, const std::string& saved) {
  if (invocation.output.empty()) return;
  const ViewOptions view = SavedView(invocation);
  // This may be the only copy, so no view takes anything out of it.
  WriteOutput(invocation.output,
              view.format == Format::kPprof ? saved : RenderReport(ReadPprof(saved), view, {}));
}

void PrintRecording(const Invocation& invocation, const std::string& saved, int fd) {
  Print(fd, RenderReport(ReadPprof(saved), PrintedView(invocation), TerminalOn(fd)));
}

}  // namespace profd
