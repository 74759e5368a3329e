#pragma once

#include "interpreters/interpreter.h"

namespace profd::cpython {

inline constexpr std::string_view kEvaluator = "_PyEval_EvalFrameDefault";

bool IsWantedVariable(std::string_view name);
bool IsWantedFunction(std::string_view name);
FoundInterpreter Find(std::span<const InterpreterFile> files);

}  // namespace profd::cpython
