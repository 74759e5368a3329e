// The list of languages.

#include "interpreters/cpython/cpython.h"
#include "interpreters/interpreter.h"

namespace profd {

bool IsInterpreterVariable(std::string_view name) { return cpython::IsWantedVariable(name); }

bool IsInterpreterFunction(std::string_view name) { return cpython::IsWantedFunction(name); }

bool IsEvaluator(std::string_view name) { return name == cpython::kEvaluator; }

bool IsInterpreterLibrary(std::string_view soname) { return soname.starts_with("libpython"); }

FoundInterpreter FindInterpreter(std::span<const InterpreterFile> files) {
  return cpython::Find(files);
}

}  // namespace profd
