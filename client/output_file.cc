#include "client/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "common/error.h"
#include "common/unique_fd.h"

namespace profd {
namespace {

[[noreturn]] void ThrowUnwritable(const std::string& path, int code = errno) {
  throw Error("cannot write " + path + ": " + ErrnoText(code) + "; give another file with -o");
}

std::optional<struct stat> StatIfPresent(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT) ThrowUnwritable(path);
  return std::nullopt;
}

std::optional<int> StandardStreamOn(const struct stat& file) {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream {};
    if (fstat(fd, &stream) != 0) continue;
    if (stream.st_dev == file.st_dev && stream.st_ino == file.st_ino) return fd;
  }
  return std::nullopt;
}

mode_t ModeOfNewFiles() {
  const mode_t mask = umask(0);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

// A file beside the destination, which is removed unless it takes the destination's place.
class DraftFile {
 public:
  explicit DraftFile(const std::string& path)
      : path_(path),
        destination_(std::filesystem::weakly_canonical(path)),
        draft_(destination_.parent_path() / ".profctl-XXXXXX"),
        fd_(mkostemp(draft_.data(), O_CLOEXEC)) {
    if (!fd_) ThrowUnwritable(path_);
  }
  ~DraftFile() {
    if (fd_) unlink(draft_.c_str());
  }

  void Publish(std::string_view bytes, mode_t mode) {
    WriteAll(fd_.get(), bytes, path_);
    if (fchmod(fd_.get(), mode) != 0 || fsync(fd_.get()) != 0) ThrowUnwritable(path_);
    if (rename(draft_.c_str(), destination_.c_str()) != 0) ThrowUnwritable(path_);
    fd_.Reset();
  }

 private:
  std::string path_;
  std::filesystem::path destination_;
  std::string draft_;
  UniqueFd fd_;
};

}  // namespace

void CheckWritable(const std::string& path) {
  if (const auto existing = StatIfPresent(path)) {
    if (StandardStreamOn(*existing)) return;
    if (S_ISDIR(existing->st_mode)) ThrowUnwritable(path, EISDIR);
    if (access(path.c_str(), W_OK) != 0) ThrowUnwritable(path);
    if (!S_ISREG(existing->st_mode)) return;
  }
  const DraftFile trial(path);
}

void WriteOutput(const std::string& path, std::string_view bytes) {
  const auto existing = StatIfPresent(path);
  if (!existing) {
    DraftFile(path).Publish(bytes, ModeOfNewFiles());
  } else if (const auto stream = StandardStreamOn(*existing)) {
    WriteAll(*stream, bytes, path);
  } else if (S_ISREG(existing->st_mode)) {
    DraftFile(path).Publish(bytes, existing->st_mode & ACCESSPERMS);
  } else {
    const UniqueFd fd(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!fd) ThrowUnwritable(path);
    WriteAll(fd.get(), bytes, path);
  }
}

bool IsStandardOutput(const std::string& path) {
  const auto existing = StatIfPresent(path);
  return existing && StandardStreamOn(*existing) == STDOUT_FILENO;
}

void WriteAll(int fd, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) ThrowErrno("cannot write " + name);
    bytes.remove_prefix(count);
  }
}

}  // namespace profd
