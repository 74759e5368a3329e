#include "daemon/report/assess_scripts.h"

#include <fmt/format.h>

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
    trust.Note({.code = warning_code::kPythonFramesMissing,
                .text = fmt::format("for {:.1f}% of {}, Python frames could not be read, and are "
                                    "[unknown]",
                                    100 * lacking / total, name)});
  }
}

}  // namespace

void AssessScripts(const Recorded& recorded, const Profile& profile, Trust& trust) {
  const RecordOptions& options = recorded.options;
  for (const ProcessSnapshot& traced : recorded.processes) {
    if (!traced.unknown_interpreter.empty()) {
      trust.Note(
          {.code = warning_code::kPythonUnknown,
           .text = fmt::format("{} runs {}, so it has only native frames; profd reads 3.9 to "
                               "3.14",
                               traced.process.name, traced.unknown_interpreter)});
    }
    if (!traced.has_uncounted_objects || options.heap == HeapMode::kOff) continue;
    trust.Note(
        {warning_code::kPythonObjectsUncounted, Caveat::kHeap,
         options.python_objects ? Caveat::Effect::kPartial : Caveat::Effect::kNone,
         options.python_objects
             ? "the small objects of " + traced.process.name +
                   " are not in these figures: it has not called malloc, or lacks this "
                   "profd's library"
             : "Python's small objects are not in these figures; add --python-objects, under "
               "run or with --inject"});
  }
  NoteMissingFrames(profile, trust);
}

}  // namespace profd
