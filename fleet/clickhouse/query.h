#pragma once

#include "fleet/clickhouse/connection.h"
#include "fleet/selection.h"
#include "profile/rows.h"

namespace profd {

// What a report needs kept apart. The server sums over all else.
struct FleetDetail {
  RowKey rows;
  bool stacks = true;  // Otherwise a stack is only one of kStackRoots.
  bool sizes = true;
};

// The sum of the selected profiles, without timelines. Throws an Error if there are none.
Profile QueryFleet(ClickHouse& server, const Selection& selection, const FleetDetail& detail);

}  // namespace profd
