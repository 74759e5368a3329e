#include "symbolizer/names/demangle.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

// Keeps libiberty from declaring basename again, with another type.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "symbolizer/names/rust_legacy.h"

namespace profd {
namespace {

// The demangler's use of the stack grows with the symbol. Longer ones stay as they are.
constexpr size_t kMaxMangledLength = 16384;

constexpr std::array<std::string_view, 10> kCloneWords = {
    "cold", "part",       "isra",   "constprop",   "lto_priv",
    "llvm", "localalias", "__uniq", "specialized", "__part"};

// Returns the position of the first suffix that `is_word` accepts. A suffix is `.word`, at the end
// or before another dot.
template <typename Predicate>
size_t FindSuffix(std::string_view symbol, Predicate is_word) {
  for (size_t dot = symbol.find('.', 1); dot != std::string_view::npos;) {
    const size_t next = symbol.find('.', dot + 1);
    // Rust's legacy mangling writes `::` as two dots.
    if (symbol[dot - 1] != '.' && is_word(symbol.substr(dot + 1, next - dot - 1))) return dot;
    dot = next;
  }
  return std::string_view::npos;
}

std::string Demangle(std::string_view symbol, int options) {
  if (std::optional<std::string> path = DemangleLegacyRust(symbol)) return *path;
  std::string name(WithoutCloneSuffix(symbol));
  const bool is_mangled = name.starts_with("_Z") || name.starts_with("_R");
  if (!is_mangled || name.size() > kMaxMangledLength) return name;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      cplus_demangle(name.c_str(),
                     options | DMGL_AUTO | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT),
      std::free);
  if (!demangled) return name;
  const std::string_view text = demangled.get();
  return std::string(text.substr(0, text.find(" [clone .")));
}

}  // namespace

std::string_view WithoutCloneSuffix(std::string_view symbol) {
  return symbol.substr(0, FindSuffix(symbol, [](std::string_view word) {
                         return std::find(kCloneWords.begin(), kCloneWords.end(), word) !=
                                kCloneWords.end();
                       }));
}

bool IsSplitPart(std::string_view symbol) {
  return FindSuffix(symbol, [](std::string_view word) {
           return word == "cold" || word == "part" || word == "__part";
         }) != std::string_view::npos;
}

std::string FunctionName(std::string_view symbol) { return Demangle(symbol, DMGL_PARAMS); }

std::string FunctionNameWithoutParameters(std::string_view symbol) { return Demangle(symbol, 0); }

}  // namespace profd
