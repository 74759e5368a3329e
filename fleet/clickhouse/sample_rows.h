#pragma once

// Encodes a profile as RowBinary rows, one for each thread, with the columns that schema.h lists.
// `stack_ids` has the ID of each sample's stack.

#include <cstdint>
#include <string>
#include <vector>

#include "fleet/sink.h"

namespace profd {

// The rows of profd.samples. They name all of the profile's metrics, so a report can tell when one
// was recorded but not uploaded.
std::string SampleRows(const Shipment& shipment, const std::vector<uint64_t>& stack_ids);

// The rows of profd.extra_samples, for the same threads. There are none if the profile has no
// metric that the table holds in that version of the schema.
std::string ExtraRows(const Shipment& shipment, const std::vector<uint64_t>& stack_ids,
                      uint32_t version);

}  // namespace profd
