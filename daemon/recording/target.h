#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "daemon/model/traced_process.h"
#include "daemon/sources/heap_sources.h"
#include "daemon/sources/kernel/published_layout.h"
#include "daemon/sources/uprobes/process_probes.h"

namespace profd {

// Throws an Error if the process cannot be given to another recording with probes.
void RequireUnprobed(const Services& services, pid_t pid);

// A live process under a recording. It keeps the kernel's view of the process's code, and its
// sources of heap events, in step with the process that it runs.
class Target {
 public:
  Target(Services& services, const RecordingSettings& settings, pid_t pid);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  const std::shared_ptr<TracedProcess>& traced() const { return traced_; }
  ProcessProbes& probes() { return *probes_; }
  bool muted() const { return muted_; }
  // True only the first time, so that a process counts once however many programs it runs.
  bool MarkCounted() { return !std::exchange(counted_, true); }

  // Starts to record a running process. Throws if that cannot be done, or with `insist`, if
  // another recording has its probes.
  void Attach(std::shared_ptr<TracedProcess> traced, bool insist);
  // For a traced process that the BPF programs found by themselves. A muted one is followed only to
  // learn what it runs next.
  void Begin(std::shared_ptr<TracedProcess> traced, HeapSources::Birth birth, bool muted);

  // Call before a forked child begins.
  void InheritFrom(const Target& parent) { heap_sources_.InheritFrom(parent.heap_sources_); }

  void OnThreadExit(pid_t thread);
  void OnUnmapping(int64_t time);
  // A table was loaded, or a stack was copied for want of one.
  void OnCopiedStack() { copied_stack_ = needs_layout_ = true; }
  // Acts on all changes since the last call.
  void Refresh();
  void Drain() { heap_sources_.Drain(); }

  void CountCpuTimeFrom(int64_t total) { cpu_time_before_ = total; }
  // Since the recording began. `total` is the process's own figure, if it is known.
  int64_t CpuTime(std::optional<int64_t> total = {}) const;

  // Stops all counting. The probes are still to be removed, by destroying them.
  std::unique_ptr<ProcessProbes> Stop();

 private:
  bool ClaimProbes();
  std::vector<Mapping> MappingsToPublish();
  void Publish();
  void NoteUnprobedCode();
  void PlaceProbes(bool on_time);

  Services& services_;
  const RecordingSettings& settings_;
  const pid_t pid_;
  int64_t cpu_time_before_ = 0;
  std::shared_ptr<TracedProcess> traced_;
  std::optional<PublishedLayout> layout_;
  HeapSources heap_sources_;
  std::unique_ptr<ProcessProbes> probes_;
  std::optional<uint64_t> probed_version_;
  bool probes_heap_ = false;
  bool muted_ = false;
  bool counted_ = false;
  bool has_claim_ = false;
  // Most short-lived processes are never sampled, and so need no layout.
  bool needs_layout_ = false;
  bool needs_scan_ = false;
  bool copies_all_stacks_ = false;
  bool copied_stack_ = false;
};

}  // namespace profd
