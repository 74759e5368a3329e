#include "client/commands/shared/recording.h"

#include <fmt/format.h>

#include "client/cli/arguments.h"
#include "client/io/connection.h"
#include "client/io/output_file.h"
#include "client/io/progress.h"
#include "client/io/terminal.h"
#include "client/report/report.h"
#include "common/error.h"
#include "profile/formats/pprof.h"
#include "profile/metric_table.h"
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

// With a scope, the heap is recorded only if that is asked for.
RecordOptions RecordedOptions(const Invocation& invocation) {
  RecordOptions options = invocation.record;
  Validate(invocation.scope, options);
  const bool is_asked_for = invocation.heap_given || options.inject;
  if (invocation.scope.kind != Scope::Kind::kPids && !is_asked_for) options.heap = HeapMode::kOff;
  return options;
}

// Refuses a view that would otherwise fail only after a long recording.
void CheckHeapSuffices(const ViewOptions& view, const RecordOptions& options) {
  const HeapMode heap = options.heap;
  const bool follows_blocks =
      heap == HeapMode::kExact || heap == HeapMode::kAuto || options.timeline.pages_as_heap;
  const bool has_timeline = follows_blocks || heap == HeapMode::kSampled;
  if ((view.view == View::kTimeline || view.format == Format::kMassif) && !has_timeline) {
    throw UsageError(options.timeline.heap
                         ? "--timeline and massif files need --heap exact or --heap sampled"
                         : "--heap=no leaves nothing on the timeline; add --stacks=yes");
  }
  if (view.view == View::kLeaks && !follows_blocks)
    throw UsageError("--leaks needs --heap exact; on a busy process, add --inject");
  if (view.view == View::kSizes && !follows_blocks) throw UsageError("--sizes needs --heap exact");
}

}  // namespace

bool NeedsEveryFree(const Invocation& invocation) {
  const ViewOptions view = SavedView(invocation);
  const MetricSpec* spec = FindMetricSpec(view.metric);
  return view.view == View::kLeaks || view.view == View::kSizes || view.view == View::kTimeline ||
         view.format == Format::kMassif ||
         (spec != nullptr && spec->family == MetricFamily::kLedger);
}

bool SavesWholeProfile(const Invocation& invocation) {
  return !invocation.output.empty() && SavedView(invocation).format == Format::kPprof;
}

void CheckMetricIsRecorded(const Invocation& invocation) {
  // These formats do not depend on the metric, so the file is still worth recording.
  const Format format = SavedView(invocation).format;
  if (!invocation.output.empty() && (format == Format::kPprof || format == Format::kMassif)) return;
  const MetricSpec* spec = FindMetricSpec(invocation.view.metric);
  if (spec == nullptr || spec->is_recorded(RecordedOptions(invocation))) return;
  throw UsageError(fmt::format("these options do not record {}: record with {}", spec->name,
                               spec->how_to_record));
}

void CheckRecordingPlan(const Invocation& invocation) {
  const RecordOptions options = RecordedOptions(invocation);
  Validate(options);
  Validate(PrintedView(invocation));
  CheckHeapSuffices(SavedView(invocation), options);
  if (invocation.output.empty()) {
    if (invocation.format == Format::kPprof) throw UsageError("--format pprof needs -o FILE");
    return;
  }
  if (SavedView(invocation).format != Format::kPprof) Validate(SavedView(invocation));
  CheckWritable(invocation.output);
}

Request AttachRequest(const Invocation& invocation) {
  const bool by_pid = invocation.scope.kind == Scope::Kind::kPids;
  if (by_pid == invocation.operands.empty()) {
    throw UsageError("give either PIDs, or one of --name, --cgroup, --unit and --all");
  }
  Request request{.command = Command::kAttach,
                  .scope = invocation.scope,
                  .options = RecordedOptions(invocation),
                  .cancel_on_hangup = true};
  request.options.leaks =
      invocation.view.view == View::kLeaks && !request.options.timeline.pages_as_heap;
  if (invocation.scope.kind == Scope::Kind::kName) {
    const Pattern checked("--name", invocation.scope.value);
  }
  for (const std::string& pid : invocation.operands) request.pids.push_back(ParsePid(pid));
  return request;
}

RecordingInfo AskWithProgress(const char* activity, const std::string& socket,
                              const Request& request) {
  const Progress progress(activity);
  return AskAboutRecording(socket, request);
}

Profile FinishRecording(const std::string& socket, HeldRecording& recording) {
  recording.Detach();
  const Progress progress("Naming functions");
  return FetchSameRecording(socket, recording.info()).profile;
}

void SaveRecording(const Invocation& invocation, const Profile& profile) {
  if (invocation.output.empty()) return;
  const ViewOptions view = SavedView(invocation);
  StreamOutput(invocation.output, [&](const ByteSink& sink) {
    // A pprof file may be the only copy of the recording, so it is saved without any filter.
    if (view.format == Format::kPprof) return StreamPprof(profile, sink);
    StreamReport(profile, view, {}, sink);
  });
}

void PrintRecording(const Invocation& invocation, Profile profile, int fd) {
  StreamReport(std::move(profile), PrintedView(invocation), TerminalOn(fd),
               [&](std::string_view piece) { Print(fd, piece); });
}

}  // namespace profd
