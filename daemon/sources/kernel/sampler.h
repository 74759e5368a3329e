#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/record_options.h"
#include "common/unique_fd.h"
#include "daemon/sources/kernel/programs.h"

namespace profd {

bool HasCycleCounter();

// Resolves kBest. Throws if the machine lacks the event.
CpuEvent ChooseEvent(CpuEvent wanted);
std::string_view EventName(CpuEvent event);

// Samples a recording's targets on every CPU, for as long as the descriptors are open.
std::vector<UniqueFd> StartSampling(const Programs& programs, uint32_t recording, CpuEvent event,
                                    uint32_t frequency);

}  // namespace profd
