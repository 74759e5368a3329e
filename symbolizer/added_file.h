#pragma once

// The privileged side's record of a file, and how it hands the worker that file's debug files.

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/worker_process.h"

namespace profd {

// The debug files that were found below another root, by path. When a container ends, its root
// directory stays open, but no longer leads to the mounts below it.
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
