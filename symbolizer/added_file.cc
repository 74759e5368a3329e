#include "symbolizer/added_file.h"

#include <sys/stat.h>

#include "symbolizer/debug_file_search.h"

namespace profd {
namespace {

struct stat StatusOf(const UniqueFd& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return status;
}

UniqueFd OpenCandidate(AddedFile& file, int root, const std::string& path) {
  if (const std::lock_guard lock(file.kept->mutex); root >= 0 && file.kept->files.contains(path)) {
    return Duplicate(file.kept->files.at(path));
  }
  try {
    return OpenElfBelow(root, path, file.reader, StatusOf(file.fd).st_uid);
  } catch (const Error& error) {
    file.refusals.insert(path + " was not used: " + error.what());
    return {};
  }
}

bool TakesOffer(WorkerProcess& worker, const std::string& offer, const UniqueFd& candidate) {
  return candidate && wire::Decode<bool>(worker.Ask(offer, candidate.get()));
}

// Offers each candidate to the worker, looking first below the file's root and then below ours.
// Returns the path of the one that the worker accepts, or else `linking_path`.
std::string OfferLinkedFile(WorkerProcess& worker, AddedFile& file, Question question,
                            const DebugLink& link, const std::string& linking_path) {
  const std::string offer = wire::Encode(question, file.handle);
  std::vector<int> roots = {file.root.get()};
  if (file.root) roots.push_back(-1);
  for (const int root : roots) {
    // A file from another root may refer to one of our debug files only by build ID.
    const DebugLink allowed = root == file.root.get() ? link : DebugLink{link.build_id};
    for (const std::string& path : DebugFilePaths(allowed, linking_path)) {
      UniqueFd candidate = OpenCandidate(file, root, path);
      if (!TakesOffer(worker, offer, candidate)) continue;
      const std::lock_guard lock(file.kept->mutex);
      if (root >= 0) file.kept->files[path] = std::move(candidate);
      return path;
    }
  }
  if (file.missing.empty() && !TakesOffer(worker, offer, file.supplied[link.build_id])) {
    file.missing = link.build_id;
  }
  return linking_path;
}

}  // namespace

uint64_t AddedFile::Size() const { return StatusOf(fd).st_size; }

void OpenInWorker(WorkerProcess& worker, AddedFile& file) {
  file.missing.clear();
  file.refusals.clear();
  const auto debug_link = wire::Decode<DebugLink>(
      worker.Ask(wire::Encode(Question::kOpen, file.handle, file.path), file.fd.get()));
  file.dwarf_path = OfferLinkedFile(worker, file, Question::kOfferDebugFile, debug_link, file.path);
  const auto shared_link =
      wire::Decode<DebugLink>(worker.Ask(wire::Encode(Question::kSharedLink, file.handle)));
  OfferLinkedFile(worker, file, Question::kOfferSharedFile, shared_link, file.dwarf_path);
}

void OfferSplitFiles(WorkerProcess& worker, AddedFile& file,
                     const std::vector<uint64_t>& addresses) {
  const auto links = wire::Decode<std::vector<SplitLink>>(
      worker.Ask(wire::Encode(Question::kSplitLinks, file.handle, addresses)));
  if (links.size() > addresses.size()) throw Error("the symbol worker gave a bad list of units");
  for (const SplitLink& link : links) {
    const std::string offer = wire::Encode(Question::kOfferSplitFile, file.handle, link.unit_id);
    std::vector<std::string> paths = SplitFilePaths(link.dwo_path, file.path);
    if (file.dwarf_path != file.path) paths.push_back(file.dwarf_path + ".dwp");
    for (const std::string& path : paths) {
      if (TakesOffer(worker, offer, OpenCandidate(file, file.root.get(), path))) break;
    }
  }
}

}  // namespace profd
