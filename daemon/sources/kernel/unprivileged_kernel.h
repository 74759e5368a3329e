#pragma once

#include <memory>
#include <string>

#include "daemon/sources/kernel/kernel.h"

namespace profd {

// A Kernel without BPF, for a daemon that serves one `profctl run` with its user's own rights. It
// has no samples and no probes. It learns of new programs when the in-process library announces
// them on a socket at `announce_path`, and of those that lack the library by polling /proc.
std::unique_ptr<Kernel> NewUnprivilegedKernel(const std::string& announce_path);

}  // namespace profd
