#pragma once

#include <string>
#include <vector>

#include "common/record_options.h"

namespace profd {

// Returns `environment` (a list of NAME=VALUE) with the variables that make a program load the
// in-process library and wait for the daemon. It is unchanged if the options or the installation
// rule the library out.
std::vector<std::string> WithPreloadedLibrary(std::vector<std::string> environment,
                                              const RecordOptions& options,
                                              const std::string& announce_socket = "");

}  // namespace profd
