#include "daemon/base/log.h"

#include <absl/strings/escaping.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace profd {
namespace {

void LogAt(spdlog::level::level_enum level, std::string_view message) {
  spdlog::log(level, absl::Utf8SafeCHexEscape({message.data(), message.size()}));
}

}  // namespace

void StartLogging(const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("profd"));
  spdlog::set_level(spdlog::level::from_str(level));
}

void LogDebug(std::string_view message) { LogAt(spdlog::level::debug, message); }
void LogInfo(std::string_view message) { LogAt(spdlog::level::info, message); }
void LogWarning(std::string_view message) { LogAt(spdlog::level::warn, message); }

void LogIfThrows(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    LogWarning(error.what());
  }
}

}  // namespace profd
