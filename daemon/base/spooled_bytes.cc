#include "daemon/base/spooled_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "common/error.h"
#include "common/unique_fd.h"
#include "daemon/base/log.h"

namespace profd {
namespace {

void* MapCopyInFile(std::string_view bytes, const std::string& directory) {
  std::string path = directory + "/spool-XXXXXX";
  const UniqueFd file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) ThrowErrno("cannot create a file in " + directory);
  unlink(path.c_str());
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), rest.data(), rest.size()));
    if (written <= 0) ThrowErrno("cannot write to a file in " + directory);
    rest.remove_prefix(written);
  }
  void* pages = mmap(nullptr, bytes.size(), PROT_READ, MAP_SHARED, file.get(), 0);
  if (pages == MAP_FAILED) ThrowErrno("cannot map a file in " + directory);
  return pages;
}

}  // namespace

SpooledBytes::SpooledBytes(std::string bytes, const Spool& spool) {
  const size_t size = bytes.size();
  try {
    if (size >= spool.least_bytes && !spool.directory.empty()) {
      storage_ = std::shared_ptr<void>(MapCopyInFile(bytes, spool.directory),
                                       [size](void* pages) { munmap(pages, size); });
      view_ = {static_cast<const char*>(storage_.get()), size};
      is_mapped_ = true;
      return;
    }
  } catch (const Error& error) {
    LogWarning(std::string("a profile stays in memory: ") + error.what());
  }
  bytes.shrink_to_fit();
  const auto kept = std::make_shared<const std::string>(std::move(bytes));
  storage_ = kept;
  view_ = *kept;
}

std::shared_ptr<const std::string_view> SpooledBytes::Lend() const {
  const auto end_loan = [storage = storage_, mapped = is_mapped_](const std::string_view* view) {
    if (mapped) madvise(const_cast<void*>(storage.get()), view->size(), MADV_DONTNEED);
    delete view;
  };
  return {new std::string_view(view_), end_loan};
}

}  // namespace profd
