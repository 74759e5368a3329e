#pragma once

#include <string>

namespace profd {

// The processes that a recording covers. Every kind except kPids includes processes that start
// later.
struct Scope {
  enum class Kind { kPids, kAll, kCgroup, kUnit, kName };

  Kind kind = Kind::kPids;
  std::string value;  // A cgroup's directory, a systemd unit, or a regex for executables' names.
};

}  // namespace profd
