#pragma once

#include <string>
#include <string_view>

#include "profile/formats/byte_sink.h"

namespace profd {

// Throws if WriteOutput would certainly fail, so that this is found before recording. It changes
// nothing.
void CheckWritable(const std::string& path);

// A regular file is replaced whole or not at all. Devices, pipes and the file behind a standard
// stream are written in place.
void StreamOutput(const std::string& path, const ByteWriter& write);
void WriteOutput(const std::string& path, std::string_view bytes);

bool IsStandardOutput(const std::string& path);

// Writes every byte or throws an Error that mentions `name`.
void WriteAll(int fd, std::string_view bytes, const std::string& name);

}  // namespace profd
