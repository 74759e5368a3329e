#include "daemon/recording.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/kernel/sampler.h"

namespace profd {
namespace {

// Events may be shorter than their types, and are aligned as their headers are.
template <typename Event>
const Event& EventAs(const event_header& header) {
  return *reinterpret_cast<const Event*>(&header);
}

std::string NameIn(const process_event& event) {
  return {event.name, strnlen(event.name, PROFD_NAME_BYTES)};
}

// Also those that we have not heard of yet. One may fork as we go, so we go until none is left.
void RemoveKernelTargets(const Programs& programs, uint32_t recording) {
  for (bool found = true; std::exchange(found, false);) {
    for (const uint32_t pid : programs.targets.Keys()) {
      const std::optional<target> state = programs.targets.Find(pid);
      if (!state || state->recording != recording) continue;
      programs.targets.Erase(pid);
      found = true;
    }
  }
}

}  // namespace

Recording::Recording(Services& services, RecordingSettings settings)
    : services_(services), settings_(std::move(settings)) {
  settings_.began = Now();
  if (settings_.options.freq > 0) {
    settings_.options.event = ChooseEvent(settings_.options.event);
    provenance_.event = EventName(settings_.options.event);
  }
  provenance_.requested_freq = settings_.options.freq;
  provenance_.alloc_fns = settings_.options.alloc_fns;
  provenance_.ignore_fns = settings_.options.ignore_fns;
}

Recording::~Recording() {
  for (auto& probes : Stop()) services_.probe_remover.Dispose(std::move(probes));
  services_.programs.recording_losses.Erase(settings_.number);
}

void Recording::Start(std::span<const pid_t> pids) {
  if (!services_.programs.recording_losses.Set(settings_.number, {})) {
    throw Error("too many recordings; detach from some");
  }
  for (const pid_t pid : pids) {
    const Process process{pid, ReadProcessName(pid), ReadCommand(LiveThread(pid))};
    mapping_watch_.Watch(pid, settings_.launched);
    Target& target = targets_.try_emplace(pid, services_, settings_, pid).first->second;
    target.Attach(AddImage(services_.programs.NewImage(), process));
  }
  const RecordOptions& options = settings_.options;
  if (options.freq > 0) {
    samplers_ = StartSampling(services_.programs, settings_.number, options.event, options.freq);
  }
  provenance_.command = images_.front()->process.command;
  provenance_.start_unix_ns = Now(CLOCK_REALTIME);
  started_ = Now();
}

std::shared_ptr<Image> Recording::AddImage(uint32_t id, Process process) {
  auto image = std::make_shared<Image>(services_, settings_, id, std::move(process));
  images_.push_back(image);
  feeds_.try_emplace(id, image, settings_.began);
  return image;
}

Target* Recording::FindTarget(const event_header& event) {
  const auto found = targets_.find(static_cast<pid_t>(event.pid));
  return found != targets_.end() && found->second.image()->id == event.image ? &found->second
                                                                             : nullptr;
}

void Recording::Handle(const event_header& event) {
  KernelFeed& feed = feeds_.at(event.image);
  switch (event.type) {
    case EVENT_STACK_PAGE:
      return feed.AddPage(EventAs<stack_page_event>(event));
    case EVENT_COUNT:
      return feed.AddCount(EventAs<count_event>(event).key, EventAs<count_event>(event).value);
    case EVENT_ALLOCATE:
    case EVENT_FREE:
    case EVENT_REALLOC_BEGIN:
    case EVENT_REALLOC_END:
    case EVENT_REALLOC_FAILED:
      return feed.AddHeapEvent(EventAs<heap_event>(event));
    default:
      break;
  }

  // The rest depend on what the process has mapped.
  Target* target = FindTarget(event);
  if (target != nullptr) {
    mapping_watch_.Poll();
    TakeMappings(*target);
  }
  if (event.type == EVENT_STACK) {
    feed.AddStack(EventAs<stack_event>(event));
    if (target != nullptr && EventAs<stack_event>(event).end == STACK_END_COPIED) {
      target->OnCopiedStack();
    }
  }
  if (target == nullptr) return;
  if (event.type == EVENT_UNMAP) target->OnUnmapping(static_cast<int64_t>(event.time));
  if (event.type == EVENT_THREAD_EXIT || event.type == EVENT_EXIT) {
    target->image()->tally.NameThread(static_cast<pid_t>(event.tid),
                                      NameIn(EventAs<process_event>(event)));
  }
  if (event.type == EVENT_THREAD_EXIT) target->OnThreadExit(static_cast<pid_t>(event.tid));
  if (event.type == EVENT_FORK) OnFork(*target, EventAs<process_event>(event));
  if (event.type == EVENT_EXEC) OnExec(*target, EventAs<process_event>(event));
  if (event.type == EVENT_EXIT) OnExit(*target, EventAs<process_event>(event));
}

void Recording::AddCount(const count_key& key, const count_value& value) {
  feeds_.at(key.image).AddCount(key, value);
}

void Recording::TakeMappings(Target& target) {
  Image& image = *target.image();
  for (const MappingWatch::Report& report : mapping_watch_.Take(image.process.pid)) {
    image.space.Add(report.code, report.time);
  }
}

void Recording::OnFork(Target& parent, const process_event& event) {
  parent.probes().OnFork();
  if (event.new_image == 0) return;
  const auto pid = static_cast<pid_t>(event.child);
  const std::shared_ptr<Image> image =
      AddImage(event.new_image, {pid, NameIn(event), parent.image()->process.command});
  image->space.Inherit(parent.image()->space, static_cast<int64_t>(event.header.time));
  Target& child = targets_.try_emplace(pid, services_, settings_, pid).first->second;
  child.InheritFrom(parent);
  child.Begin(image, HeapSources::Birth::kFork);
}

void Recording::OnExec(Target& target, const process_event& event) {
  const auto pid = static_cast<pid_t>(event.header.pid);
  mapping_watch_.PassExec(pid, static_cast<int64_t>(event.header.time));
  const std::shared_ptr<Image> image = AddImage(
      event.new_image, {pid, NameIn(event), JoinArguments({event.command, event.command_bytes})});
  if (event.replaced_leader != 0) target.probes().OnLeaderReplaced();
  target.Begin(image, HeapSources::Birth::kExec);
}

void Recording::OnExit(Target& target, const process_event& event) {
  const auto pid = static_cast<pid_t>(event.header.pid);
  const std::shared_ptr<Image> image = target.image();
  target.Refresh();
  provenance_.cpu_time_ns += target.CpuTime(event.cpu_ns);
  mapping_watch_.Forget(pid, static_cast<int64_t>(event.header.time));
  targets_.erase(pid);
  image->tally.CloseLedger();
  if (targets_.empty())
    ended_ = std::max<int64_t>(started_, static_cast<int64_t>(event.header.time));
}

void Recording::Refresh() {
  mapping_watch_.Poll();
  for (auto& [pid, target] : targets_) {
    TakeMappings(target);
    target.Refresh();
  }
}

std::vector<std::unique_ptr<ProcessProbes>> Recording::Stop() {
  if (ended_ == 0) ended_ = Now();
  samplers_.clear();
  std::vector<std::unique_ptr<ProcessProbes>> probes;
  for (auto& [pid, target] : targets_) {
    provenance_.cpu_time_ns += target.CpuTime();
    probes.push_back(target.Stop());
  }
  targets_.clear();
  RemoveKernelTargets(services_.programs, settings_.number);
  return probes;
}

int64_t Recording::Duration() const { return (ended_ != 0 ? ended_ : Now()) - started_; }

void Recording::Describe(RecordingInfo& info) const {
  info.command = provenance_.command;
  info.event = provenance_.event;
  info.freq = settings_.options.freq;
  info.heap = settings_.options.heap;
  info.duration_ns = Duration();
  info.samples = 0;
  info.allocations = 0;
  info.warnings.clear();
  for (const auto& image : images_) {
    info.samples += image->tally.Total(COUNT_SAMPLES);
    info.allocations += image->tally.Total(COUNT_ALLOCATIONS);
    for (const Caveat& caveat : image->tally.Caveats()) {
      if (std::ranges::count(info.warnings, caveat.text) == 0) info.warnings.push_back(caveat.text);
    }
  }
}

Recorded Recording::Read() {
  Recorded recorded{settings_.options, provenance_, images_};
  recorded.provenance.duration_ns = Duration();
  recorded.lost = services_.programs.recording_losses.Find(settings_.number).value_or(losses{});
  for (auto& [pid, target] : targets_) {
    target.Drain();
    recorded.provenance.cpu_time_ns += target.CpuTime();
  }
  return recorded;
}

}  // namespace profd
