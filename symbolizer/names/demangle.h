#pragma once

#include <string>
#include <string_view>

namespace profd {

// Turns the name of a compiler's clone or part of f, such as `f.isra.0.cold`, into `f`.
std::string_view WithoutCloneSuffix(std::string_view symbol);

// Whether this is a part that the compiler split from a function, such as `f.cold` or `f.part.0`.
bool IsSplitPart(std::string_view symbol);

// A C, C++ or Rust symbol as its source spells it: no clone suffix, return type or hash.
std::string FunctionName(std::string_view symbol);
std::string FunctionNameWithoutParameters(std::string_view symbol);

}  // namespace profd
