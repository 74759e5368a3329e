#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "daemon/model/traced_process.h"
#include "daemon/sources/services.h"
#include "daemon/sources/uprobes/probe_group.h"

namespace profd {

// One process's uprobes, on its allocators and its counted functions, through exec and dlopen,
// and within the overhead budget where one applies. Whatever they miss is noted in the process's
// Tally. Destruction removes them, which is slow. Thread-safe.
class ProcessProbes {
 public:
  ProcessProbes(Services& services, RecordingSettings settings, pid_t pid);

  // Places what the process's code needs. `on_time` says that the recording begins here; otherwise
  // a probe that is new has missed some calls. Throws only when on time.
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
  // Returns once they have left the process. None is placed afterwards.
  void Remove();

 private:
  void PlaceHeapProbes(bool on_time);
  // Those of the files that are new to us.
  std::map<uint32_t, Probes> FindCallProbes(TracedProcess& traced) const;
  Probes WantedCallProbes() const;
  void PlaceCallProbes(bool on_time);
  void NoteMissed(const ProbeGroup& group, const std::string& reason);
  void NoteUnsafe();
  void NoteWindows();
  void Watch(const std::stop_token& stop);
  void RemoveGuarded(std::unique_lock<std::mutex>& lock);
  void OpenWindow();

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
  std::jthread watcher_;
};

}  // namespace profd
