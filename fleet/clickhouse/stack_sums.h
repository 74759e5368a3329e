#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "fleet/clickhouse/connection.h"
#include "fleet/clickhouse/query.h"
#include "fleet/clickhouse/stack_lookup.h"
#include "profile/builder.h"

namespace profd {

// Has the server sum values by stack and by owner, which is the label, process or thread that the
// report keeps apart. It then adds the sums to a profile. Each `from` is the FROM and WHERE of a
// query.
class StackSums {
 public:
  struct Column {
    MetricId metric = 0;
    std::string expression;  // An array beside `stack`.
  };

  StackSums(ClickHouse& server, const FleetDetail& detail, ProfileBuilder& builder)
      : server_(server), detail_(detail), builder_(builder) {}

  // These two read profd.samples.
  void FetchMetrics(const std::string& from, const std::vector<Column>& columns);
  void FetchSizes(const std::string& from);
  // These two read profd.extra_samples.
  void FetchExtraMetrics(const std::string& from, const std::vector<Column>& columns);
  void FetchLockWaits(const std::string& from);

  // Adds all that was fetched. Returns the number of stacks and frames that the server lacks.
  size_t Finish();

 private:
  // A sample whose stack may have no names yet.
  struct Place {
    ThreadId thread = 0;
    uint64_t stack = 0;
  };
  struct MetricSums {
    std::vector<MetricId> metrics;
    std::vector<std::pair<Place, std::vector<int64_t>>> rows;
  };
  struct LockSum {
    Place waiter;
    Place holder;
    int64_t time_ns = 0;
  };

  void FetchColumns(const std::string& from, const std::vector<Column>& columns, bool by_leaf);
  std::string StackKey(const std::string& column) const;
  RowReader SumArrays(const std::string& from, const std::vector<std::string>& keys,
                      const std::vector<std::string>& values);
  ThreadId ReadOwner(RowReader& row);
  uint64_t AddStack(uint64_t key, const std::string& leaf = "");
  SampleId AddSample(const Place& place);

  ClickHouse& server_;
  const FleetDetail& detail_;
  ProfileBuilder& builder_;
  size_t rows_read_ = 0;  // Of the latest answer.
  std::map<std::pair<int32_t, std::string>, ProcessId> processes_;
  FleetStacks stacks_;
  // IDs for stacks that were reduced to a root and a leaf.
  std::map<std::pair<uint64_t, std::string>, uint64_t> reduced_ids_;
  std::vector<MetricSums> metrics_;
  std::vector<std::pair<Place, SizeCount>> sizes_;
  std::vector<LockSum> lock_waits_;
};

}  // namespace profd
