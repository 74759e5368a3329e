#include "symbolizer/probes/known_names.h"

#include <algorithm>
#include <initializer_list>
#include <unordered_map>

#include "common/allocator_names.h"
#include "interpreters/symbols.h"
#include "symbolizer/probes/planner.h"
#include "symbolizer/symbol_table.h"

namespace profd {
namespace {

using SignatureTable = std::unordered_map<std::string_view, Signature>;

bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

std::vector<FunctionSymbol> FunctionsNamed(const ElfFile& file,
                                           std::initializer_list<std::string_view> names) {
  return FunctionsWhere(file,
                        [&](const FunctionSymbol& symbol) { return IsOneOf(symbol.name, names); });
}

const SignatureTable& CommonFunctions() {
  using enum Signature;
  static const SignatureTable kTable = {{"malloc", kMalloc},
                                        {"valloc", kMalloc},
                                        {"pvalloc", kMalloc},
                                        {"mallocx", kMalloc},
                                        {"calloc", kCalloc},
                                        {"realloc", kRealloc},
                                        {"rallocx", kRealloc},
                                        {"reallocarray", kReallocArray},
                                        {"memalign", kMemalign},
                                        {"aligned_alloc", kMemalign},
                                        {"posix_memalign", kPosixMemalign},
                                        {"free", kFree},
                                        {"free_sized", kFree},
                                        {"free_aligned_sized", kFree},
                                        {"dallocx", kFree},
                                        {"sdallocx", kFree}};
  return kTable;
}

// The functions of tcmalloc and mimalloc that exist only with a prefix.
const SignatureTable& PrefixedFunctions() {
  using enum Signature;
  static const SignatureTable kTable = {{"new", kMalloc},
                                        {"new_nothrow", kMalloc},
                                        {"new_aligned", kMalloc},
                                        {"new_aligned_nothrow", kMalloc},
                                        {"new_n", kCalloc},
                                        {"zalloc", kMalloc},
                                        {"mallocn", kCalloc},
                                        {"malloc_small", kMalloc},
                                        {"malloc_aligned", kMalloc},
                                        {"zalloc_aligned", kMalloc},
                                        {"calloc_aligned", kCalloc},
                                        {"realloc_aligned", kRealloc},
                                        {"reallocn", kReallocArray},
                                        {"free_size", kFree},
                                        {"free_aligned", kFree},
                                        {"free_size_aligned", kFree}};
  return kTable;
}

std::string_view AllocatorPrefix(std::string_view name) {
  for (const std::string_view prefix : {"je_", "_rjem_", "tc_", "mi_"}) {
    if (name.starts_with(prefix)) return prefix;
  }
  return {};
}

std::optional<Signature> SignatureNamed(std::string_view name) {
  if (IsNewOrDelete(name)) return name[2] == 'n' ? Signature::kMalloc : Signature::kFree;
  const std::string_view prefix = AllocatorPrefix(name);
  name.remove_prefix(prefix.size());
  if (name.size() > std::string_view("new_aligned_nothrow").size()) return std::nullopt;
  if (CommonFunctions().contains(name)) return CommonFunctions().at(name);
  if (!prefix.empty() && PrefixedFunctions().contains(name)) return PrefixedFunctions().at(name);
  return std::nullopt;
}

}  // namespace

std::vector<AllocatorSymbol> FindAllocatorSymbols(ElfFile& file) {
  std::vector<AllocatorSymbol> found;
  std::set<std::string_view> families;
  const auto is_known = [](const FunctionSymbol& symbol) {
    return !symbol.indirect && SignatureNamed(symbol.name);
  };
  for (const FunctionSymbol& symbol : FunctionsWhere(file, is_known)) {
    found.push_back({symbol, *SignatureNamed(symbol.name)});
    const std::string_view prefix = AllocatorPrefix(symbol.name);
    if (symbol.name.substr(prefix.size()) == "malloc") families.insert(prefix);
  }
  // CPython's copy of mimalloc is private, and serves only its objects.
  const auto evaluates = [](const FunctionSymbol& symbol) { return IsEvaluator(symbol.name); };
  if (families.contains("mi_") && !families.contains("") &&
      !FunctionsWhere(file, evaluates).empty()) {
    families.erase("mi_");
  }
  // Unrelated code may have a tc_new or a mi_free too, but it has no matching malloc.
  std::erase_if(found, [&](const AllocatorSymbol& entry) {
    const std::string_view name = entry.symbol.name;
    return !IsNewOrDelete(name) && !families.contains(AllocatorPrefix(name));
  });
  return found;
}

std::set<uint64_t> FindUncountedFunctions(ElfFile& file) {
  const bool has_asan = !FunctionsNamed(file, {"__asan_init"}).empty();
  std::set<uint64_t> addresses;
  VisitSymbols(file, STT_FUNC, [&](const FunctionSymbol& symbol) {
    // AddressSanitizer's versions of these copy a string without calling malloc.
    const bool copies = has_asan && IsOneOf(symbol.name, {"strdup", "strndup"});
    const bool is_public = symbol.global || symbol.weak || symbol.exported;
    if (is_public && !symbol.indirect && (copies || MayAllocate(symbol.name))) {
      addresses.insert(symbol.address);
    }
  });
  return addresses;
}

Allocator DetectAllocator(ElfFile& file) {
  const std::vector<AllocatorSymbol> symbols = FindAllocatorSymbols(file);
  const auto defines = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(
        symbols, [&](const AllocatorSymbol& entry) { return IsOneOf(entry.symbol.name, names); });
  };
  if (defines({"tc_malloc"})) return Allocator::kTcmalloc;
  if (defines({"mi_malloc"})) return Allocator::kMimalloc;
  if (defines({"je_malloc", "_rjem_malloc", "mallocx"})) return Allocator::kJemalloc;
  if (!defines({"malloc"})) return Allocator::kNone;
  for (const FunctionSymbol& symbol : FunctionsNamed(
           file, {"gnu_get_libc_version", "_int_malloc", "__libc_malloc_impl", "__dls3"})) {
    if (symbol.name == (symbol.exported ? "gnu_get_libc_version" : "_int_malloc")) {
      return Allocator::kGlibc;
    }
    if (IsOneOf(symbol.name, {"__libc_malloc_impl", "__dls3"})) return Allocator::kMusl;
  }
  return Allocator::kOther;
}

bool IsAllocatorImport(std::string_view name) {
  constexpr std::string_view kGlibcPrefix = "__libc_";
  if (name.starts_with(kGlibcPrefix)) name.remove_prefix(kGlibcPrefix.size());
  return SignatureNamed(name).has_value();
}

// Excludes the placement forms.
bool IsNewOrDelete(std::string_view name) {
  if (!name.starts_with("_Zn") && !name.starts_with("_Zd")) return false;
  for (const std::string_view parameter : {"RKSt9nothrow_t", "St11align_val_t"}) {
    if (name.ends_with(parameter)) name.remove_suffix(parameter.size());
  }
  return IsOneOf(name, {"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"});
}

bool IsAlignedNew(std::string_view name) {
  return name.starts_with("_ZnwmSt11align_val_t") || name.starts_with("_ZnamSt11align_val_t");
}

bool Aborts(std::string_view name) {
  return IsOneOf(name, {"abort", "exit", "_exit", "_Exit", "__stack_chk_fail", "__assert_fail",
                        "__chk_fail", "__fortify_fail", "_ZSt9terminatev"});
}

bool Throws(std::string_view name) {
  return (name.starts_with("_ZSt") && name.find("__throw_") != std::string_view::npos) ||
         IsOneOf(name, {"__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "longjmp", "siglongjmp",
                        "__longjmp_chk", "pthread_exit"});
}

bool ReturnsFirstArgument(std::string_view name) {
  return IsOneOf(name, {"memset", "memcpy", "memmove"});
}

bool IsColdPart(std::string_view name) { return name.find(".cold") != std::string_view::npos; }

}  // namespace profd
