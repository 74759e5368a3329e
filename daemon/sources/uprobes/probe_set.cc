#include "daemon/sources/uprobes/probe_set.h"

#include <algorithm>
#include <thread>

#include "common/error.h"
#include "common/io.h"
#include "daemon/sources/kernel/perf_event.h"

namespace profd {
namespace {

// The cost of the kernel's trap on a virtual machine. Bare metal is cheaper, so this is a safe
// estimate.
constexpr uint32_t kEmulatedTrapNs = 2'000;
constexpr uint32_t kSteppedTrapNs = 7'000;

uint32_t UprobeEventType() {
  static const auto type = TryReadFile("/sys/bus/event_source/devices/uprobe/type");
  if (!type) {
    throw Error("this kernel has no uprobes (CONFIG_UPROBE_EVENTS); record with --heap off");
  }
  return std::stoul(*type);
}

// The event must not be inherited, because that makes the target's fork and pthread_create fail.
UniqueFd OpenUprobe(const Probe& probe, pid_t thread) {
  const std::string path = probe.file->ProbePath();
  perf_event_attr attributes{};
  attributes.type = UprobeEventType();
  attributes.uprobe_path = reinterpret_cast<uintptr_t>(path.c_str());
  attributes.probe_offset = probe.point.file_offset;
  UniqueFd event = OpenPerfEvent(attributes, thread, -1);
  if (!event) ThrowErrno("cannot place a uprobe");
  return event;
}

pid_t RequireLiveThread(target_key target) {
  const pid_t thread = LiveThread(static_cast<pid_t>(target.pid));
  if (thread == 0) ThrowErrno("cannot place a uprobe", ESRCH);
  return thread;
}

}  // namespace

ProbeSet::ProbeSet(Kernel& kernel, target_key target, Probes probes, bool guarded)
    : kernel_(kernel),
      target_(target),
      probes_(std::move(probes)),
      guarded_(guarded),
      id_(kernel.NewId()) {}

ProbeSet::~ProbeSet() {
  Disarm();
  try {
    // Close the links in parallel. Each removes its breakpoints at once, but then waits for the
    // kernel.
    std::vector<std::jthread> closers;
    for (UniqueFd& link : held_) closers.emplace_back([&link] { link.Reset(); });
  } catch (const std::system_error&) {
    held_.clear();  // No thread could be started, so close the rest here.
  }
  std::multimap<uint64_t, Installed*, std::greater<>> by_hits;
  for (auto& [key, probe] : installed_) by_hits.emplace(Hits(key), &probe);
  for (const auto& [hits, probe] : by_hits) {
    probe->link.Reset();
    probe->event.Reset();
    kernel_.probe_sites.Erase(probe->cookie);
  }
}

void ProbeSet::Insert() {
  // If the target is gone, its PID may belong to another process by now.
  if (!kernel_.targets.Find(target_)) ThrowErrno("cannot place a uprobe", ESRCH);
  for (const auto& [key, probe] : probes_) {
    probe_site site = probe.site;
    site.address = probe.point.address;
    site.file = probe.file->id();
    site.set = id_;
    site.recording = target_.recording;
    if (guarded_) site.trap_ns = probe.point.emulated ? kEmulatedTrapNs : kSteppedTrapNs;
    const uint64_t cookie = installed_[key].cookie = kernel_.NewId();
    if (!kernel_.probe_sites.Set(cookie, site)) throw Error("too many probes; detach from some");
  }
  anchor_ = RequireLiveThread(target_);
  if (kernel_.has_multi_uprobes()) {
    LinkEachFile();
    if (anchor_ != static_cast<pid_t>(target_.pid)) Reanchor();
    return;
  }
  for (auto& [key, probe] : installed_) {
    probe.event = OpenUprobe(probes_.at(key), anchor_);
    probe.link = kernel_.LinkUprobe(probe.event, probe.cookie);
  }
}

void ProbeSet::LinkEachFile() {
  for (auto next = probes_.begin(); next != probes_.end();) {
    const std::shared_ptr<CodeFile> file = next->second.file;
    FileProbes probes{target_.pid, file->ProbePath()};
    for (; next != probes_.end() && next->second.file == file; ++next) {
      probes.offsets.push_back(next->second.point.file_offset);
      probes.cookies.push_back(installed_.at(next->first).cookie);
    }
    held_.push_back(kernel_.LinkUprobes(probes));
  }
}

// Opens perf events without a program. They only make the kernel keep the links' breakpoints.
void ProbeSet::Reanchor() {
  anchor_ = RequireLiveThread(target_);
  for (auto& [key, probe] : installed_) {
    UniqueFd keeper = OpenUprobe(probes_.at(key), anchor_);
    if (probe.event) held_.push_back(std::move(probe.event));
    probe.event = std::move(keeper);
  }
}

void ProbeSet::Arm() {
  if (!kernel_.armed_sets.Set(id_, target_.pid)) throw Error("too many probes; detach from some");
}

void ProbeSet::Disarm() { kernel_.armed_sets.Erase(id_); }

uint64_t ProbeSet::Hits(const ProbeKey& key) const {
  const std::optional<probe_site> site = kernel_.probe_sites.Find(installed_.at(key).cookie);
  return site ? site->hits : 0;
}

}  // namespace profd
