#include "daemon/recording/recording_context.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/sources/kernel/sampler.h"
#include "profile/warning_codes.h"

namespace profd {

RecordingContext::RecordingContext(Services& shared, const Request& request, const Peer& owner)
    : services(shared),
      membership(request.scope, owner),
      settings{
          .options = request.options,
          .launched = request.launched,
          .is_service = !request.launched && (membership.is_open() || request.options.children),
          .began = Now(),
          .owner = owner,
          .has_bpf = shared.kernel.has_bpf(),
          .memory = shared.memory.OpenRecording(owner.uid)} {
  RecordOptions& options = settings.options;
  ApplyMassifModes(options);
  options.resident |= options.leaks;
  Validate(request.scope, options);
  if (!settings.has_bpf) DoWithoutBpf();
  if (options.freq > 0) options.event = ChooseEvent(services.kernel, options.event);
}

void RecordingContext::DoWithoutBpf() {
  RecordOptions& options = settings.options;
  if (options.heap == HeapMode::kOff || options.heap_source == HeapSource::kUprobes ||
      !options.count_calls.empty() || options.wall) {
    throw Error(
        "without root, only the heap can be recorded, through the in-process library; for CPU "
        "samples, --wall, --pages-as-heap, --count-calls and uprobes, use sudo or start the profd "
        "service");
  }
  if (options.resident) {
    Note({warning_code::kUnprivileged, Caveat::kResidency, Caveat::Effect::kPartial,
          "without the daemon mmap is not seen, so its memory is [unexplained]; use sudo"});
  }
  const bool wanted_samples = std::exchange(options.freq, 0) > 0;
  Note({warning_code::kUnprivileged,
        wanted_samples ? static_cast<Caveat::Scope>(Caveat::kHeap | Caveat::kCpuSamples)
                       : Caveat::kHeap,
        Caveat::Effect::kNone,
        std::string(
            wanted_samples
                ? "CPU samples need the daemon: use sudo, or start the profd service. Without it"
                : "without the daemon") +
            ", a child that cannot use the library and ends within 50 ms goes unnoticed"});
}

std::shared_ptr<TracedProcess> RecordingContext::NewProcess(uint32_t serial, Process description,
                                                            Labels labels) {
  return std::make_shared<TracedProcess>(services.kernel, services.files, settings, serial,
                                         std::move(description), std::move(labels));
}

void RecordingContext::FollowMappings(TracedProcess& traced) {
  traced.SetMappingReports([this, pid = traced.process.pid] { return mapping_watch.Take(pid); });
}

void RecordingContext::Note(const Caveat& caveat) {
  constexpr size_t kMaxCaveats = 16;
  const std::lock_guard lock(caveats_mutex_);
  if (caveats_.size() < kMaxCaveats && std::ranges::count(caveats_, caveat) == 0) {
    caveats_.push_back(caveat);
  }
}

std::vector<Caveat> RecordingContext::Caveats() const {
  const std::lock_guard lock(caveats_mutex_);
  return caveats_;
}

}  // namespace profd
