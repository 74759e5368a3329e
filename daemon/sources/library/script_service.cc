#include "daemon/sources/library/script_service.h"

#include "profile/warning_codes.h"

namespace profd {

void ScriptService::Serve(uint32_t code_generation) {
  using channel::ObjectCounting;
  if (!wishes_.frames && !wishes_.objects) return;
  const std::shared_ptr<const Interpreter> interpreter = traced_.interpreter.Find().interpreter;
  if (!interpreter) return;
  if (interpreter != told_) {
    region_.script_generation.store(0);
    control_.DescribeInterpreter(interpreter->layout());
    if (wishes_.objects && !told_) region_.objects.store(ObjectCounting::kWanted);
    told_ = interpreter;
    ++changes_;
  }
  const uint32_t generation = wishes_.frames ? changes_ + code_generation : 0;
  if (region_.script_generation.load() != generation) region_.script_generation.store(generation);
  const ObjectCounting objects = region_.objects.load();
  if (!wishes_.objects || objects < ObjectCounting::kOn || traced_.counts_objects.exchange(true))
    return;
  if (objects == ObjectCounting::kOn) return;
  traced_.tally.Note({warning_code::kPythonObjectsUncounted, Caveat::kHeap,
                      Caveat::Effect::kPartial,
                      "tracemalloc or a debug allocator had hooked Python's objects first; if it "
                      "has been stopped since, they were neither counted nor freed from then on"});
}

}  // namespace profd
