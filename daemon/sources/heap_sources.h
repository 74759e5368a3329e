#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/unique_fd.h"
#include "daemon/model/traced_process.h"
#include "daemon/sources/library/inject/injector.h"
#include "daemon/sources/library/library_source.h"
#include "daemon/sources/library/preloading.h"
#include "daemon/sources/overhead_governor.h"

namespace profd {

// Loads the in-process library, dormant, unless it is there. Takes up to seconds, and throws.
void InjectLibrary(TracedProcess& traced, const Peer& owner, InjectionStep step);

// Chooses where one process's heap events come from: the in-process library wherever it sees every
// allocation, and otherwise uprobes. Never both.
class HeapSources {
 public:
  enum class Birth { kAttach, kFork, kExec };

  // `on_change` is called, from another thread, when WantsUprobes may have turned true.
  HeapSources(const RecordingSettings& settings, ThreadRenames& renames, OverheadGovernor& governor,
              std::function<void()> on_change)
      : settings_(settings),
        renames_(renames),
        governor_(governor),
        on_change_(std::move(on_change)) {}

  // Call for a forked child, before BeginProgram.
  void InheritFrom(const HeapSources& parent, int64_t fork_time);
  // Call for a service's running process, before BeginProgram. It may take seconds.
  void InjectAhead(TracedProcess& traced);

  // The process now runs this program, since `time`. On attach, an Error refuses the recording.
  void BeginProgram(const std::shared_ptr<TracedProcess>& traced, Birth birth, int64_t time);

  // May turn true some time after a traced process has begun.
  bool WantsUprobes();

  // Puts all that has happened so far into the process's Tally.
  void Drain();

  // Call when the program has ended or is no longer recorded. It drains the last events.
  void EndProgram();

 private:
  void BeginLaunched();
  void BeginRunning();
  bool InjectsEachProcess() const { return settings_.is_service && settings_.options.inject; }
  void StartLibrary(LibrarySource::Arrival arrival);
  void NoteLaterAllocator(const std::string& missed_allocator);
  void DoWithoutLibrary(const std::string& reason, bool attaching);

  const RecordingSettings& settings_;
  ThreadRenames& renames_;
  OverheadGovernor& governor_;
  const std::function<void()> on_change_;
  std::shared_ptr<const RunLock> run_lock_;
  std::shared_ptr<TracedProcess> traced_;
  std::unique_ptr<LibrarySource> library_;
  bool uprobes_ = false;
  int64_t born_ns_ = 0;
  bool parent_has_library_ = false;
  bool was_held_at_fork_ = false;
  int64_t attached_ns_ = 0;  // When this process or its ancestor was attached to.
  std::optional<std::string> injection_failure_;
};

}  // namespace profd
