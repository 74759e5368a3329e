#pragma once

#include "daemon/report/recorded.h"
#include "daemon/report/trust.h"

namespace profd {

// A process that has ended counts only if all have, since its reading may then tell why.
void DropReadingsOfEndedChildren(Recorded& recorded);

// Call after all that concerns the ledger has been noted.
void AssessResident(const Recorded& recorded, Trust& trust);

}  // namespace profd
