#pragma once

#include <string>

#include "common/collection.h"

namespace profd {

// The lines of `profctl status` about schedules, the store and shipping.
std::string CollectionLines(const CollectionStatus& status);

}  // namespace profd
