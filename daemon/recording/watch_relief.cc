#include "daemon/recording/watch_relief.h"

#include <cstdlib>
#include <utility>

#include "common/clock.h"
#include "daemon/base/proc.h"

namespace profd {
namespace {

constexpr int64_t kManySwitchesPerMillisecond = 5;

int64_t CountSwitches(pid_t pid) {
  int64_t switches = 0;
  for (const pid_t thread : ListThreads(pid)) {
    switches += std::strtoll(StatusField(thread, "voluntary_ctxt_switches").c_str(), nullptr, 10);
  }
  return switches;
}

std::string ReadCodeSize(pid_t pid) { return StatusField(LiveThread(pid), "VmLib"); }

}  // namespace

void WatchRelief::Review(const TracedProcess& traced) {
  // Counted calls need their probes at once. The library's stacks may pass through code that no BPF
  // program sees come or go.
  if (!settings_.options.count_calls.empty() || traced.library_region != 0 || !traced.IsCurrent())
    return;
  const pid_t pid = traced.process.pid;
  Reading now{State::kWatched, Now(), CountSwitches(pid), ReadCodeSize(pid)};
  const std::lock_guard lock(mutex_);
  Reading& last = readings_[pid];
  if (last.state != State::kWatched) return;
  if (last.time != 0 && now.code_size == last.code_size &&
      now.switches - last.switches >
          kManySwitchesPerMillisecond * ((now.time - last.time) / kMillisecond + 1)) {
    now.state = State::kRelieved;
    watch_.Unwatch(pid);
  }
  last = std::move(now);
}

bool WatchRelief::Resume(pid_t pid) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(readings_[pid].state, State::kNeedsWatch) != State::kRelieved) return false;
  watch_.Watch(pid, settings_.options.children);
  return true;
}

bool WatchRelief::ResumeIfCodeChanged(pid_t pid) {
  std::unique_lock lock(mutex_);
  const auto found = readings_.find(pid);
  if (found == readings_.end() || found->second.state != State::kRelieved) return false;
  const std::string before = found->second.code_size;
  lock.unlock();
  return ReadCodeSize(pid) != before && Resume(pid);
}

void WatchRelief::Forget(pid_t pid) {
  const std::lock_guard lock(mutex_);
  readings_.erase(pid);
}

}  // namespace profd
