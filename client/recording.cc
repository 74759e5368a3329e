#include "client/recording.h"

#include "client/arguments.h"
#include "client/connection.h"
#include "client/output_file.h"
#include "client/progress.h"
#include "client/report/report.h"
#include "client/terminal.h"
#include "common/error.h"
#include "profile/formats/pprof.h"
#include "profile/pattern.h"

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
  view.format = invocation.format ? *invocation.format
                                  : FormatOfFileName(invocation.output).value_or(Format::kPprof);
  return view;
}

// Now, rather than after a long recording.
void CheckHeapSuffices(const ViewOptions& view, HeapMode heap) {
  const bool has_timeline = heap != HeapMode::kOff && heap != HeapMode::kCount;
  if ((view.view == View::kTimeline || view.format == Format::kMassif) && !has_timeline) {
    throw UsageError("--timeline and massif files need --heap exact or --heap sampled");
  }
  if (view.view == View::kLeaks && !has_timeline) throw UsageError("--leaks needs --heap exact");
  if (view.view == View::kSizes && (!has_timeline || heap == HeapMode::kSampled)) {
    throw UsageError("--sizes needs --heap exact");
  }
}

}  // namespace

void CheckRecordingPlan(const Invocation& invocation) {
  Validate(invocation.record);
  Validate(PrintedView(invocation));
  CheckHeapSuffices(SavedView(invocation), invocation.record.heap);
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
  if (!by_pid && (request.options.inject || request.options.heap == HeapMode::kSampled)) {
    throw UsageError("--inject and --heap sampled are for processes given by PID");
  }
  Validate(request.options);
  if (invocation.scope.kind == Scope::Kind::kName) {
    const Pattern checked("--name", invocation.scope.value);
  }
  for (const std::string& pid : invocation.operands) request.pids.push_back(ParsePid(pid));
  const Progress progress("Attaching");
  return AskAboutRecording(invocation.socket, request);
}

RecordingInfo Detach(const std::string& socket, const std::string& recording) {
  const Progress progress("Detaching");
  return AskAboutRecording(socket, {.command = Command::kDetach, .recording = recording});
}

// A daemon that has restarted gives out the same IDs again.
RecordingState StateOf(const std::string& socket, const RecordingInfo& recording) {
  for (const RecordingInfo& listed : Ask(socket, {.command = Command::kList}).reply.recordings) {
    if (listed.id == recording.id && listed.start_unix_ns == recording.start_unix_ns) {
      return listed.state;
    }
  }
  throw Error("profd no longer has " + recording.id + ", as after a restart; record again");
}

std::string FinishRecording(const std::string& socket, const RecordingInfo& recording) {
  if (StateOf(socket, recording) == RecordingState::kRecording) Detach(socket, recording.id);
  const Progress progress("Naming functions");
  return FetchSavedProfile(socket, recording.id);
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
