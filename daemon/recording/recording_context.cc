#include "daemon/recording/recording_context.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/sources/kernel/sampler.h"

namespace profd {

RecordingContext::RecordingContext(Services& shared, const Request& request, const Peer& owner)
    : services(shared),
      membership(request.scope, owner),
      settings{.options = request.options,
               .launched = request.launched,
               .began = Now(),
               .reader = owner.reader(),
               .memory = shared.memory.OpenRecording(owner.uid)} {
  RecordOptions& options = settings.options;
  if (membership.is_open() && (options.inject || options.heap == HeapMode::kSampled)) {
    throw UsageError("--inject and --heap sampled are for processes given by PID");
  }
  if (options.freq > 0) options.event = ChooseEvent(services.kernel, options.event);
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
