#include "client/io/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "client/io/temporary_path.h"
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

void StreamTo(int fd, const ByteWriter& write, const std::string& name) {
  write([&](std::string_view piece) { WriteAll(fd, piece, name); });
}

// A temporary file in the destination's folder, which replaces the destination once it is complete.
// Where the file system allows, it has no name until then, so a crash leaves nothing behind.
class DraftFile {
 public:
  explicit DraftFile(const std::string& path)
      : path_(path),
        destination_(std::filesystem::weakly_canonical(std::filesystem::absolute(path))),
        fd_(open(destination_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)) {
    if (fd_ && access(PathOfDescriptor().c_str(), F_OK) == 0) return;
    fd_.Reset(open(MakeName(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
    if (!fd_) ThrowUnwritable(path_);
  }

  void Publish(const ByteWriter& write, mode_t mode) {
    StreamTo(fd_.get(), write, path_);
    if (fchmod(fd_.get(), mode) != 0 || fsync(fd_.get()) != 0) ThrowUnwritable(path_);
    if (!name_) {
      // link() cannot replace an existing file. In that case we link to a temporary name and rename
      // it.
      if (LinkAs(destination_.c_str())) return;
      if (errno != EEXIST || !LinkAs(MakeName())) ThrowUnwritable(path_);
    }
    if (rename(name_->path().c_str(), destination_.c_str()) != 0) ThrowUnwritable(path_);
  }

 private:
  std::string PathOfDescriptor() const { return "/proc/self/fd/" + std::to_string(fd_.get()); }

  bool LinkAs(const char* name) const {
    return linkat(AT_FDCWD, PathOfDescriptor().c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  }

  const char* MakeName() {
    return name_.emplace(destination_.parent_path() / ".profctl-").path().c_str();
  }

  std::string path_;
  std::filesystem::path destination_;
  std::optional<TemporaryPath> name_;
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
  StreamOutput(path, [&](const ByteSink& sink) { sink(bytes); });
}

void StreamOutput(const std::string& path, const ByteWriter& write) {
  const auto existing = StatIfPresent(path);
  if (!existing) {
    DraftFile(path).Publish(write, ModeOfNewFiles());
  } else if (const auto stream = StandardStreamOn(*existing)) {
    StreamTo(*stream, write, path);
  } else if (S_ISREG(existing->st_mode)) {
    DraftFile(path).Publish(write, existing->st_mode & ACCESSPERMS);
  } else {
    const UniqueFd fd(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!fd) ThrowUnwritable(path);
    StreamTo(fd.get(), write, path);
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
