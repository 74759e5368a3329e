#pragma once

// The figures of top: what changed between two readings of one recording.

#include <cstdint>
#include <string>
#include <vector>

#include "client/commands/top/top_keys.h"
#include "client/report/scale.h"
#include "profile/metric_table.h"
#include "profile/profile.h"

namespace profd {

// IDs differ from one reading to the next, so rows are known by these.
struct TopName {
  std::string name;
  std::string object;
  std::string script;  // The file of a script's function.

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0.
  auto operator<=>(const TopName&) const = default;
};

struct TopRow {
  TopName name;
  std::vector<int64_t> values;  // By column.
};

struct TopColumn {
  const MetricSpec* spec = nullptr;
  Accuracy accuracy = Accuracy::kExact;
  int64_t total = 0;
  Scale scale;
};

struct TopTable {
  int64_t span_ns = 0;
  std::vector<TopColumn> columns;
  size_t sorted = 0;  // The column that orders the rows.
  std::vector<TopRow> rows;
};

// `earlier` plays no part if the query asks for all since the start.
TopTable MakeTopTable(const Profile& earlier, const Profile& now, const TopQuery& query);

// The same table with the callers of one row in place of its rows.
TopTable MakeCallersTable(const Profile& earlier, const Profile& now, const TopQuery& query,
                          const TopName& callee);

// The lines at which a function has allocated since the start. Empty if there are none.
std::string DescribeTopPlaces(const Profile& now, const TopQuery& query, const TopName& function,
                              size_t width);

}  // namespace profd
