#pragma once

#include <string>
#include <string_view>

namespace profd {

bool IsGzip(std::string_view bytes);

// Favours speed over size.
std::string Gzip(std::string_view bytes);

// Throws an Error for damage, or for more than kMaxFileBytes of output.
std::string Gunzip(std::string_view bytes);

}  // namespace profd
