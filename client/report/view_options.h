#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "client/io/terminal.h"
#include "profile/rows.h"

namespace profd {

enum class Format { kTable, kJson, kFolded, kCallgrind, kMassif, kPprof, kHtml };

enum class View { kRows, kTree, kCallers, kSource, kSizes, kTimeline, kLeaks };

// The VIEW options, as typed. Rendering checks them, and throws a UsageError for a bad one.
struct ViewOptions {
  RowKey rows;         // --by-function and its kin.
  std::string metric;  // Empty for the default.
  Format format = Format::kTable;
  View view = View::kRows;
  std::string pattern;  // The REGEX of --callers or --source.

  std::string focus;
  std::string ignore;
  std::optional<size_t> limit;  // Unset: what fits a screen, but every row in JSON. 0: all.
  bool cum = false;

  std::vector<std::string> groups;  // NAME=REGEX.
  bool no_group = false;

  std::vector<std::string> alloc_fns;
  std::vector<std::string> ignore_fns;
  std::vector<std::string> alloc_in;
  bool objects_may_be_absent = false;  // Those of alloc_in, in one of several profiles.
  double threshold = 1.0;              // Percent.
  size_t depth = 30;

  std::optional<double> fail_above;  // Percent; diff only.
};

}  // namespace profd
