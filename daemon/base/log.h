#pragma once

#include <string>
#include <string_view>

namespace profd {

// Logs to standard error from this level up: debug, info, warn or error.
void StartLogging(const std::string& level);

// Messages may hold text from targets: control characters are escaped.
void LogDebug(std::string_view message);
void LogInfo(std::string_view message);
void LogWarning(std::string_view message);

}  // namespace profd
