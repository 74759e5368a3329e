#include "interpreters/cpython/cpython.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "interpreters/cpython/offsets.h"
#include "interpreters/cpython/process.h"

namespace profd::cpython {
namespace {

constexpr auto kVariables =
    std::to_array<std::string_view>({"_PyRuntime", "PyCode_Type", "Py_Version"});
constexpr auto kFunctions = std::to_array<std::string_view>(
    {kEvaluator, "PyEval_EvalCode", "PyGILState_GetThisThreadState", "Py_IsFinalizing",
     "_Py_IsFinalizing", "PyMem_GetAllocator", "PyMem_SetAllocator",
     // These only tell builds apart.
     "PyCMethod_New", "Py_NewRef", "_Py_DecRefShared"});

const InterpreterSymbol* SymbolIn(const InterpreterFile& file, std::string_view name) {
  const auto found = std::ranges::find(file.symbols, name, &InterpreterSymbol::name);
  return found == file.symbols.end() ? nullptr : &*found;
}

Extent ExtentIn(const InterpreterFile& file, std::string_view name) {
  const InterpreterSymbol* symbol = SymbolIn(file, name);
  return symbol != nullptr ? Extent{file.bias + symbol->address, symbol->size} : Extent{};
}

// An executable that uses a library's variable gets a copy, which the library then uses too.
Extent Variable(std::span<const InterpreterFile> files, std::string_view name) {
  for (const InterpreterFile& file : files) {
    if (SymbolIn(file, name) != nullptr) return ExtentIn(file, name);
  }
  return {};
}

struct Version {
  uint32_t minor = 0;  // 0 for any before 3.9.
  bool is_settled = true;
  std::string name = "Python 3.8 or older";
};

// Before 3.11 no variable has the version, but each release added functions.
Version VersionOf(const InterpreterFile& file) {
  constexpr uint32_t kCandidate = 0xc;
  const InterpreterSymbol* variable = SymbolIn(file, "Py_Version");
  uint32_t number = 0;
  if (variable == nullptr || variable->head.size() < sizeof(number)) {
    if (SymbolIn(file, "PyCMethod_New") == nullptr) return {};
    return {.minor = SymbolIn(file, "Py_NewRef") != nullptr ? 10U : 9U, .name = "this Python"};
  }
  std::memcpy(&number, variable->head.data(), sizeof(number));
  const uint32_t major = number >> 24;
  const uint32_t minor = number >> 16 & 255;
  const bool is_released = (number >> 4 & 15) >= kCandidate;
  return {minor, major == 3 && is_released,
          std::string(is_released ? "" : "a prerelease of ") + "Python " + std::to_string(major) +
              "." + std::to_string(minor)};
}

}  // namespace

bool IsWantedVariable(std::string_view name) { return std::ranges::count(kVariables, name) != 0; }

bool IsWantedFunction(std::string_view name) { return std::ranges::count(kFunctions, name) != 0; }

FoundInterpreter Find(std::span<const InterpreterFile> files) {
  const auto file = std::ranges::find_if(files, [](const InterpreterFile& one) {
    return SymbolIn(one, "PyEval_EvalCode") != nullptr;
  });
  if (file == files.end()) return {};
  const Version version = VersionOf(*file);
  const InterpreterSymbol* runtime = SymbolIn(*file, "_PyRuntime");
  const std::optional<cpython_layout> offsets =
      runtime != nullptr && version.is_settled
          ? OffsetsOf(version.minor, SymbolIn(*file, "_Py_DecRefShared") != nullptr, runtime->head)
          : std::nullopt;
  if (!offsets) return {.unknown_version = version.name};

  const auto function = [&](std::string_view name) { return ExtentIn(*file, name); };
  const Process::Places places{Variable(files, "_PyRuntime"), function(kEvaluator),
                               function(std::string(kEvaluator) + std::string(kColdSuffix))};
  script_layout layout{file->code_start, file->code_end - file->code_start, *offsets};
  cpython_layout& at = layout.cpython;
  at.first_interpreter += places.runtime.start;
  at.code_type = Variable(files, "PyCode_Type").start;
  at.get_thread_state = function("PyGILState_GetThisThreadState").start;
  at.is_finalizing = function(version.minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing").start;
  at.get_allocator = function("PyMem_GetAllocator").start;
  at.set_allocator = function("PyMem_SetAllocator").start;
  return {std::make_shared<Process>(layout, places)};
}

}  // namespace profd::cpython
