#pragma once

// The daemon's record of a file, and the functions that pass its debug files to the worker.

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/worker_process.h"

namespace profd {

// The debug files that were found below another root, by path. They are kept open because a
// container's mounts can no longer be reached through its root directory once it has ended.
struct KeptDebugFiles {
  std::mutex mutex;
  std::map<std::string, UniqueFd> files;
};

struct AddedFile {
  uint64_t Size() const;

  Symbolizer::Handle handle = 0;
  UniqueFd fd;
  std::string path;
  UniqueFd root;
  Credentials reader;
  std::shared_ptr<KeptDebugFiles> kept = std::make_shared<KeptDebugFiles>();

  std::mutex problems_mutex;
  std::vector<std::string> problems;  // The debug information that its names have lacked.

  std::mutex mutex;  // For the rest. It is held while a worker is asked about the file.
  std::map<Question, std::string> fatal;  // The questions during which a worker died.
  std::map<std::string /*build ID*/, UniqueFd> supplied;
  std::string missing;     // The build ID of a debug file that was not found.
  std::string dwarf_path;  // Its own path, or its debug file's.
  // The debug files that were found but rejected, with the reasons.
  std::set<std::string> refusals;
};

// Makes the worker open the file, its separate debug file and any shared file that dwz made.
void OpenInWorker(WorkerProcess& worker, AddedFile& file);
// Hands over the split DWARF that these addresses need.
void OfferSplitFiles(WorkerProcess& worker, AddedFile& file,
                     const std::vector<uint64_t>& addresses);

}  // namespace profd
