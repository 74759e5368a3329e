#pragma once

#include <string_view>

#include "profile/warning.h"

namespace profd {

// The code of a warning that was stored as text alone, as in the first release's saved profiles and
// in version 1 of the ClickHouse schema. Only the readers of those formats call this. A text that
// it does not know gets the code "unknown".
WarningCode CodeOfStoredText(std::string_view text);

}  // namespace profd
