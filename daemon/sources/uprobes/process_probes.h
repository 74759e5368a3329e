#pragma once

#include <memory>
#include <mutex>

#include "daemon/model/traced_process.h"
#include "daemon/sources/services.h"
#include "daemon/sources/uprobes/probe_group.h"

namespace profd {

// Keeps one process's uprobes on its allocators and counted functions, across exec and dlopen.
// Anything that they miss is noted in the process's Tally. The destructor removes them, which is
// slow. Thread-safe.
class ProcessProbes {
 public:
  ProcessProbes(Services& services, RecordingSettings settings, pid_t pid);

  // Places the probes that the process's code needs. `on_time` says that the recording begins now;
  // otherwise any new probe has missed some calls. It throws only if `on_time` is set.
  void PlaceProbes(const std::shared_ptr<TracedProcess>& traced, bool with_heap, bool on_time);
  // Throws if PlaceProbes would refuse the counted functions. It places nothing.
  void CheckCountedFunctions(const std::shared_ptr<TracedProcess>& traced);
  bool IsInPlace();

  void OnThreadExit(pid_t thread);
  // Probes do not survive an exec by a thread other than the first.
  void OnLeaderReplaced();
  void OnFork();
  // Nothing is counted from here on.
  void Disarm();
  // Returns once the probes have left the process. None is placed afterwards.
  void Remove();

  // ---- These are for the OverheadGovernor, and concern only the probes that --max-overhead
  // covers.

  bool is_guarded() const { return heap_.guarded() || calls_.guarded(); }
  // From here on only OpenWindow places them.
  void BeginWindows();
  // False if there is nothing to place.
  bool OpenWindow();
  // Returns once they have left the process.
  void CloseWindow();
  // Removes the breakpoints, guarded or not, that children have inherited since the last call.
  void ClearFromChildren();

 private:
  void PlaceHeapProbes(bool on_time);
  // Finds the call probes for files that we have not seen before.
  std::map<uint32_t, Probes> FindCallProbes(TracedProcess& traced) const;
  Probes WantedCallProbes() const;
  void PlaceCallProbes(bool on_time);
  void NoteMissed(const ProbeGroup& group, const std::string& reason);
  void NoteUnsafe();
  void NoteWindows();

  Services& services_;
  const RecordingSettings settings_;
  const target_key target_;

  std::mutex mutex_;
  std::shared_ptr<TracedProcess> traced_;
  bool with_heap_ = false;
  ProbeGroup heap_;
  ProbeGroup calls_;
  std::map<uint32_t, Probes> call_probes_by_file_;
  bool in_windows_ = false;
  bool has_forked_ = false;
  bool disarmed_ = false;
};

}  // namespace profd
