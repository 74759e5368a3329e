#pragma once

#include <string>

#include "common/unique_fd.h"

namespace profd {

// A stream socket for our own user and the group `profd`. It replaces one that nobody listens on.
UniqueFd ListenOn(const std::string& path);

}  // namespace profd
