#include "daemon/sources/library/script_service.h"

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
  if (wishes_.objects && region_.objects.load() == ObjectCounting::kOn)
    traced_.counts_objects = true;
}

}  // namespace profd
