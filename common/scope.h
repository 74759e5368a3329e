#pragma once

#include <string>

namespace profd {

// Which processes a recording is of. All but kPids take in those that start later.
struct Scope {
  enum class Kind { kPids, kAll, kCgroup, kUnit, kName };

  Kind kind = Kind::kPids;
  std::string value;  // A cgroup's directory, a systemd unit, or a regex for executables' names.
};

}  // namespace profd
