#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace profd {

// Logs to standard error from this level up: debug, info, warn or error.
void StartLogging(const std::string& level);

// Messages may hold text from targets: control characters are escaped.
void LogDebug(std::string_view message);
void LogInfo(std::string_view message);
void LogWarning(std::string_view message);

// For work that has no caller to report a failure to.
void LogIfThrows(const std::function<void()>& work);

}  // namespace profd
