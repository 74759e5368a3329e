#pragma once

// What the worker that parses an ELF file finds out for the interpreters.

#include <cstdint>
#include <string>
#include <string_view>

namespace profd {

struct InterpreterSymbol {
  std::string name;
  uint64_t address = 0;  // As in the ELF headers.
  uint64_t size = 0;
  std::string head;  // A variable's first bytes.
};

inline constexpr size_t kInterpreterSymbolHeadBytes = 128;
// After an evaluator's name: the part of it that the compiler moved away, as seldom run.
inline constexpr std::string_view kColdSuffix = ".cold";

bool IsInterpreterVariable(std::string_view name);
// Functions are sought only in a file that has such a variable.
bool IsInterpreterFunction(std::string_view name);
// The function that runs a script's frames.
bool IsEvaluator(std::string_view name);

}  // namespace profd
