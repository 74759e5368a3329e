#pragma once

// The steps that list and status share.

#include <cstdint>
#include <string>

#include "common/protocol.h"

namespace profd {

// One field of the reply, as the socket carries it, so that scripts see the same names in both.
std::string ReplyFieldAsJson(const Reply& reply, const char* field);

// A duration as H:MM:SS.
std::string ClockTime(int64_t nanoseconds);

}  // namespace profd
