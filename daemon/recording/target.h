#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "daemon/model/traced_process.h"
#include "daemon/sources/heap_sources.h"
#include "daemon/sources/kernel/published_layout.h"
#include "daemon/sources/uprobes/process_probes.h"

namespace profd {

// A live process under a recording. It keeps the kernel's view of the process's code, and its
// sources of heap events, in step with the program that it runs. For one thread at a time.
class Target {
 public:
  // `request_refresh` is called, from any thread, when Refresh has work that no event announces.
  Target(Services& services, const RecordingSettings& settings, OverheadGovernor& governor,
         pid_t pid, std::function<void()> request_refresh);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  const std::shared_ptr<TracedProcess>& traced() const { return traced_; }
  const std::shared_ptr<ProcessProbes>& probes() const { return probes_; }
  bool muted() const { return muted_; }

  // These three start to record a running process, and throw if that cannot be done. The first two
  // leave the process alone. With `insist` it is an error if another recording has its probes.
  void Prepare(std::shared_ptr<TracedProcess> traced, bool insist);
  void CheckCountedFunctions() { probes_->CheckCountedFunctions(traced_); }
  void Attach();
  // For a service's process, before Attach. One that cannot be injected gets uprobes.
  void InjectAsMember() {
    if (has_claim_) heap_sources_.InjectAhead(*traced_);
  }
  // For a program that the BPF programs found by themselves. A muted one is followed only to learn
  // what the process runs next.
  void Begin(std::shared_ptr<TracedProcess> traced, HeapSources::Birth birth, int64_t time,
             bool muted);

  // Call before a forked child begins.
  void InheritFrom(const Target& parent, int64_t fork_time) {
    heap_sources_.InheritFrom(parent.heap_sources_, fork_time);
  }

  void OnThreadExit(pid_t thread);
  void OnUnmapping(int64_t time);
  // Notes that a table was loaded, or that a stack was copied because its table was missing.
  void OnCopiedStack() { copied_stack_ = needs_layout_ = true; }
  // Acts on all changes since the last call.
  void Refresh();
  void Drain() { heap_sources_.Drain(); }

  void CountCpuTimeFrom(int64_t total) { cpu_time_before_ = total; }
  // Since the recording began. `total` is the process's own figure, if it is known.
  int64_t CpuTime(std::optional<int64_t> total = {}) const;

  // Stops all counting. The probes are removed in the background, once this is destroyed.
  void Stop();

 private:
  bool ClaimProbes();
  void ScanAndLoadTables();
  std::vector<Mapping> MappingsToPublish();
  void Publish();
  void NoteUnprobedCode();
  void PlaceProbes(bool on_time);

  Services& services_;
  const RecordingSettings& settings_;
  OverheadGovernor& governor_;
  const pid_t pid_;
  int64_t cpu_time_before_ = 0;
  std::shared_ptr<TracedProcess> traced_;
  std::optional<PublishedLayout> layout_;
  HeapSources heap_sources_;
  std::shared_ptr<ProcessProbes> probes_;
  std::optional<uint64_t> probed_version_;
  bool probes_heap_ = false;
  bool muted_ = false;
  bool has_claim_ = false;
  bool loads_tables_at_once_ = false;
  // Most short-lived processes are never sampled, and so need no layout.
  bool needs_layout_ = false;
  bool needs_scan_ = false;
  bool copies_all_stacks_ = false;
  bool copied_stack_ = false;
};

}  // namespace profd
