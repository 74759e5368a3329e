#pragma once

// The privileged side's record of a file, and how it hands the worker that file's debug files.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/worker_process.h"

namespace profd {

struct AddedFile {
  uint64_t Size() const;

  Symbolizer::Handle handle = 0;
  UniqueFd fd;
  std::string path;
  UniqueFd root;
  Credentials reader;

  // The rest is guarded by the lock of the worker.
  std::map<Question, std::string> fatal;  // The questions that ended a worker.
  std::map<std::string /*build ID*/, UniqueFd> supplied;
  std::string missing;             // The build ID of a debug file that was not found.
  std::string dwarf_path;          // Its own path, or its debug file's.
  std::set<std::string> refusals;  // The debug files that were there but not used, and why.
};

// Has the worker open the file, with its separate debug file and the file that dwz made.
void OpenInWorker(WorkerProcess& worker, AddedFile& file);
// Hands over the split DWARF that these addresses need.
void OfferSplitFiles(WorkerProcess& worker, AddedFile& file,
                     const std::vector<uint64_t>& addresses);

}  // namespace profd
