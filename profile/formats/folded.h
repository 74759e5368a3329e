#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "profile/formats/byte_sink.h"
#include "profile/profile.h"
#include "profile/rows.h"

namespace profd {

// Sorted lines of `root;...;leaf VALUE`. Frames are rows of the key's kind; a process, thread or
// label goes before the functions.
void StreamFolded(const Profile& profile, const Metric& metric, const RowKey& key,
                  const ByteSink& sink);
std::string WriteFolded(const Profile& profile, const Metric& metric, const RowKey& key);

// The values become the metric `samples`. Throws an Error that gives the line.
Profile ReadFolded(std::string_view text);

// The same, for a file that comes in pieces of any size.
class FoldedParser {
 public:
  FoldedParser();
  ~FoldedParser();

  void Add(std::string_view piece);
  // The parser must not be used afterwards.
  Profile Finish();

 private:
  class Stacks;

  // Returns what follows the last `newline`.
  std::string_view AddLines(std::string_view text, char newline);
  void AddLine(std::string_view line);

  std::unique_ptr<Stacks> stacks_;
  std::string unfinished_line_;
  size_t lines_ = 0;
};

}  // namespace profd
