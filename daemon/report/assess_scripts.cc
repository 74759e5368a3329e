#include "daemon/report/assess_scripts.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/metrics.h"
#include "profile/scripts.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

void NoteMissingFrames(const Profile& profile, Trust& trust) {
  constexpr double kLeastShare = 0.005;
  const std::vector<bool> lacks_frames = FindSamplesLackingScriptFrames(profile);
  for (const std::string_view name : {kSamples, kAllocObjects, kWait, kCalls}) {
    const Metric* metric = FindMetric(profile, name);
    if (metric == nullptr) continue;
    double lacking = 0;
    for (SampleId id = 0; id < lacks_frames.size(); ++id) {
      if (lacks_frames[id]) lacking += static_cast<double>(metric->values[id]);
    }
    const auto total = static_cast<double>(Total(*metric));
    if (lacking <= kLeastShare * total) continue;
    // It gives no figure, so that a sum of profiles has it once.
    trust.Note({.code = warning_code::kPythonFramesMissing,
                .text = "in some stacks Python's frames could not be read, and are [unknown]"});
  }
}

void NoteUncountedObjects(const Recorded& recorded, Trust& trust) {
  const bool is_any_counted =
      std::ranges::any_of(recorded.processes, &ProcessSnapshot::counts_objects);
  for (const ProcessSnapshot& traced : recorded.processes) {
    if (!traced.has_own_pools || traced.counts_objects) continue;
    if (!recorded.options.python_objects) {
      trust.Note({warning_code::kPythonObjectsUncounted, Caveat::kHeap, Caveat::Effect::kNone,
                  "Python's small objects are not in these figures; add --python-objects, under "
                  "run or with --inject"});
    } else if (!is_any_counted || traced.has_run) {
      trust.Note({warning_code::kPythonObjectsUncounted, Caveat::kHeap, Caveat::Effect::kPartial,
                  fmt::format("the small objects of {} (PID {}) are not in these figures: it has "
                              "not called malloc, or lacks this profd's library",
                              traced.process.name, traced.process.pid)});
    }
  }
}

}  // namespace

void AssessScripts(const Recorded& recorded, const Profile& profile, Trust& trust) {
  for (const ProcessSnapshot& traced : recorded.processes) {
    if (traced.unknown_interpreter.empty()) continue;
    trust.Note(
        {.code = warning_code::kPythonUnknown,
         .text = fmt::format("{} runs {}, so it has only native frames; profd reads 3.9 to 3.14",
                             traced.process.name, traced.unknown_interpreter)});
  }
  if (recorded.options.heap != HeapMode::kOff) NoteUncountedObjects(recorded, trust);
  NoteMissingFrames(profile, trust);
}

}  // namespace profd
