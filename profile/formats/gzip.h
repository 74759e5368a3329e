#pragma once

#include <string>
#include <string_view>

#include "profile/formats/byte_sink.h"

namespace profd {

bool IsGzip(std::string_view bytes);

// Favours speed over size. Throws an Error for more than kMaxFileBytes of input.
void Gzip(const ByteWriter& plain, const ByteSink& compressed);
std::string Gzip(std::string_view bytes);

// Throws an Error for damage, or for more than kMaxFileBytes of output.
void Gunzip(const ByteWriter& compressed, const ByteSink& plain);
std::string Gunzip(std::string_view bytes);

}  // namespace profd
