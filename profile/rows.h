#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace profd {

using RowId = uint32_t;

enum class RowKind { kFunction, kObject, kFile, kLine, kClass, kProcess, kThread, kLabel };

inline bool DependsOnStack(RowKind kind) {
  return kind != RowKind::kProcess && kind != RowKind::kThread && kind != RowKind::kLabel;
}

// What one row of a report stands for.
struct RowKey {
  RowKind kind = RowKind::kFunction;
  std::string label;  // The key, for kLabel.
  // Rows are told apart by their names alone, and paths by their base names, as rebuilds need.
  bool across_builds = false;
};

struct RowName {
  std::string name;
  std::string object;    // The path, for a function.
  std::string file;      // The source, for a function or a line.
  std::string function;  // For a line: the first function seen on it.
  uint32_t line = 0;
  int32_t pid = 0;  // For a process or a thread.
  int32_t tid = 0;
};

// Turns stacks into paths of rows. It refers to the profile, which must outlive it.
class RowIndex {
 public:
  RowIndex(const Profile& profile, const RowKey& key);

  const Profile& profile() const { return *profile_; }
  const std::vector<RowName>& names() const { return names_; }

  RowKind kind() const { return kind_; }
  bool depends_on_stack() const { return !first_rows_.empty(); }
  // A call within one object, file or class is no step of a path.
  bool merges_repeats() const { return merges_repeats_; }
  // The samples by subtree. It is computed when first asked for.
  std::span<const SampleId> order() const;

  // Returns the row that is charged the sample's self cost. path_cursor.h gives whole paths.
  RowId LeafRow(SampleId id) const;

  RowId unknown_row() const { return stackless_row_; }

  // Innermost first. Only for the kinds of row that stacks decide.
  std::span<const RowId> RowsAt(LocationId location) const {
    return {location_rows_.data() + first_rows_[location],
            location_rows_.data() + first_rows_[location + 1]};
  }

 private:
  const Profile* profile_;
  RowKind kind_;
  std::vector<RowName> names_;
  std::vector<RowId> thread_rows_;    // By ThreadId, where the stack plays no part.
  std::vector<RowId> location_rows_;  // Every location's rows, end to end.
  std::vector<uint32_t> first_rows_;  // By LocationId, into location_rows_; one more at the end.
  RowId stackless_row_ = 0;
  bool merges_repeats_;
  mutable std::vector<SampleId> order_;
};

struct Cost {
  int64_t self = 0;
  int64_t inclusive = 0;  // Counts a stack once, however often the row is on it.
};

// By RowId.
std::vector<Cost> SumRows(const RowIndex& index, const Metric& metric);

// The rows that have any cost, the largest first; ties go by the other cost, then by name.
std::vector<RowId> SortRows(const RowIndex& index, std::span<const Cost> costs, bool by_inclusive);

}  // namespace profd
