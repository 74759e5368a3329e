#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace profd {

// The path in a symbol of Rust's legacy mangling, without its hash. Nothing for any other symbol.
// libiberty gives up at the first character that is not ASCII.
std::optional<std::string> DemangleLegacyRust(std::string_view symbol);

}  // namespace profd
