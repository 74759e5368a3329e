#pragma once

#include <string>
#include <string_view>

namespace profd {

// `f` for each of the compiler's pieces and copies of f, such as `f.isra.0.cold`.
std::string_view WithoutCloneSuffix(std::string_view symbol);

// A piece that the rest of its function jumps to: `f.cold` or `f.part.0`.
bool IsSplitPart(std::string_view symbol);

// A C, C++ or Rust symbol as its source spells it: no clone suffix, return type or hash.
std::string FunctionName(std::string_view symbol);
std::string FunctionNameWithoutParameters(std::string_view symbol);

}  // namespace profd
