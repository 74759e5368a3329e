#include "daemon/heap_sources.h"

#include "common/error.h"

namespace profd {

void HeapSources::BeginImage(const std::shared_ptr<Image>& /*image*/, Birth /*birth*/) {
  if (settings_.options.inject || settings_.options.heap == HeapMode::kSampled) {
    throw Error("--inject and --heap sampled need the in-process library; use --heap exact");
  }
}

bool HeapSources::WantsUprobes() const { return settings_.options.heap != HeapMode::kOff; }

void HeapSources::Drain() {}

void HeapSources::EndImage() {}

}  // namespace profd
