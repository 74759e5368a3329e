#include "client/commands/run/preload_environment.h"

#include <unistd.h>

#include <algorithm>
#include <random>

#include "common/io.h"
#include "common/library_path.h"
#include "preload/channel.h"

namespace profd {
namespace {

// Puts `value` first in a variable that holds a list with colons.
void Prepend(std::vector<std::string>& environment, const std::string& name,
             const std::string& value) {
  const std::string start = name + "=";
  bool found = false;
  for (std::string& entry : environment) {
    if (!entry.starts_with(start)) continue;
    entry.insert(start.size(), entry == start ? value : value + ":");
    found = true;
  }
  if (!found) environment.push_back(start + value);
}

}  // namespace

std::vector<std::string> WithPreloadedLibrary(std::vector<std::string> environment,
                                              const RecordOptions& options,
                                              const std::string& announce_socket) {
  if (options.heap == HeapMode::kOff || options.heap_source == HeapSource::kUprobes) {
    return environment;
  }
  // LD_PRELOAD has no way to quote a separator.
  const std::string library = LibraryPath();
  if (access(library.c_str(), R_OK) != 0 || library.find_first_of(": ") != std::string::npos) {
    return environment;
  }
  Prepend(environment, "LD_PRELOAD", library);
  // Without this, AddressSanitizer aborts because its library is not loaded first. That is safe to
  // ignore, since our library forwards every call to it.
  Prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");

  const std::string run = std::string(channel::kRunVariable) + "=";
  const std::string announce = std::string(channel::kAnnounceVariable) + "=";
  const std::string filters = std::string(channel::kFiltersVariable) + "=";
  std::erase_if(environment, [&](const std::string& entry) {
    return entry.starts_with(run) || entry.starts_with(announce) || entry.starts_with(filters);
  });
  if (!announce_socket.empty()) {
    environment.push_back(announce + announce_socket);
    const std::string status = TryReadFile("/proc/self/status").value_or("");
    environment.push_back(filters + std::string(channel::SeccompFiltersIn(status)));
  }
  std::random_device random;
  environment.push_back(
      run + std::to_string(std::uniform_int_distribution<int64_t>(1, INT64_MAX / 2)(random)));
  return environment;
}

}  // namespace profd
