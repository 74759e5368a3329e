#include "daemon/sources/kernel/sampler.h"

#include "common/error.h"
#include "common/spelling.h"
#include "daemon/sources/kernel/perf_event.h"

namespace profd {
namespace {

perf_event_attr SamplingAttributes(CpuEvent event, uint32_t frequency) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  if (event == CpuEvent::kPageFaults) attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
  if (event == CpuEvent::kCycles) {
    attributes.type = PERF_TYPE_HARDWARE;
    attributes.config = PERF_COUNT_HW_CPU_CYCLES;
  }
  attributes.freq = 1;
  attributes.sample_freq = frequency;
  return attributes;
}

}  // namespace

bool CanCountCycles() {
  perf_event_attr attributes = SamplingAttributes(CpuEvent::kCycles, 1);
  attributes.disabled = 1;
  return static_cast<bool>(OpenPerfEvent(attributes, 0, -1));
}

CpuEvent ChooseEvent(const Kernel& kernel, CpuEvent wanted) {
  if (wanted == CpuEvent::kBest) {
    return kernel.HasCycleCounter() ? CpuEvent::kCycles : CpuEvent::kCpuClock;
  }
  if (wanted == CpuEvent::kCycles && !kernel.HasCycleCounter()) {
    throw Error("this machine has no cycle counter; use --event cpu-clock");
  }
  return wanted;
}

std::string_view EventName(CpuEvent event) {
  return Spelling(event == CpuEvent::kBest ? CpuEvent::kCpuClock : event);
}

std::vector<UniqueFd> OpenSamplers(int program, uint32_t recording, CpuEvent event,
                                   uint32_t frequency) {
  std::vector<UniqueFd> descriptors;
  for (int cpu = 0; cpu < CpuCount(); cpu++) {
    UniqueFd sampler = OpenPerfEvent(SamplingAttributes(event, frequency), -1, cpu);
    if (!sampler && errno == ENODEV) continue;
    if (!sampler && errno == EINVAL) {
      throw Error("the kernel refuses " + std::to_string(frequency) +
                  " samples a second; lower --freq, or raise kernel.perf_event_max_sample_rate");
    }
    if (!sampler) ThrowErrno("cannot open a perf event, for which profd must run as root");
    descriptors.push_back(LinkProgram(program, sampler, recording));
    descriptors.push_back(std::move(sampler));
  }
  return descriptors;
}

}  // namespace profd
