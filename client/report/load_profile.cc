#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <vector>

#include "client/report/report.h"
#include "common/error.h"
#include "common/unique_fd.h"
#include "profile/formats/folded.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/limits.h"
#include "profile/text.h"

namespace profd {
namespace {

void CheckFileSize(size_t size) {
  if (size > kMaxFileBytes)
    throw Error("the file is over the limit of 1 GiB: record a shorter profile");
}

// Pipes work too, and an endless one stops at the limit.
class InputFile {
 public:
  explicit InputFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    struct stat status {};
    if (file_.get() < 0 || fstat(file_.get(), &status) != 0) ThrowErrno("cannot open it");
    CheckFileSize(status.st_size);
  }

  // Returns an empty piece at the end. Every piece but the last is full, so the first is enough to
  // detect the format.
  std::string_view Next() {
    size_t size = 0;
    while (size < buffer_.size() && !ended_) {
      const ssize_t got =
          TEMP_FAILURE_RETRY(read(file_.get(), buffer_.data() + size, buffer_.size() - size));
      if (got < 0) ThrowErrno("cannot read it");
      ended_ = got == 0;
      size += got;
    }
    CheckFileSize(total_ += size);
    return {buffer_.data(), size};
  }

 private:
  UniqueFd file_;
  std::vector<char> buffer_ = std::vector<char>(kPieceBytes);
  size_t total_ = 0;
  bool ended_ = false;
};

// Folded text is many times the size of its profile, so it is parsed as it comes. A pprof file's
// fields may come in any order, so it is gathered first.
class ProfileParser {
 public:
  // A bad line is reported by Finish. Damage to the gzip data around it shows only at the end, and
  // is the better explanation.
  void Add(std::string_view piece) {
    if (error_) return;
    try {
      if (format_ == Format::kFolded) return folded_.Add(piece);
      gathered_ += piece;
      if (!format_ && gathered_.size() >= kTellingBytes) ChooseFormat();
    } catch (const Error& error) {
      error_ = error.what();
    }
  }

  Profile Finish() {
    if (error_) throw Error(*error_);
    if (!format_) ChooseFormat();
    return format_ == Format::kFolded ? folded_.Finish() : ReadPprof(gathered_);
  }

 private:
  static constexpr size_t kTellingBytes = 4096;

  void ChooseFormat() {
    const std::string_view start = std::string_view(gathered_).substr(0, kTellingBytes);
    if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
      throw Error("it is UTF-16: save it as UTF-8");
    // No text has these bytes, and every pprof file soon has one: a first field, or an empty
    // string.
    const bool binary = start.find_first_of(std::string_view("\0\x08", 2)) != std::string::npos;
    format_ = binary ? Format::kPprof : Format::kFolded;
    if (!binary) folded_.Add(gathered_);
  }

  std::optional<Format> format_;
  std::string gathered_;
  FoldedParser folded_;
  std::optional<std::string> error_;
};

Profile ReadProfileFile(const std::string& path) {
  InputFile file(path);
  const std::string_view first = file.Next();
  const auto contents = [&](const ByteSink& sink) {
    for (std::string_view piece = first; !piece.empty(); piece = file.Next()) sink(piece);
  };
  ProfileParser parser;
  const ByteSink parse = [&](std::string_view piece) { parser.Add(piece); };
  if (IsGzip(first)) {
    Gunzip(contents, parse);
  } else {
    contents(parse);
  }
  return parser.Finish();
}

}  // namespace

Profile LoadProfile(const std::string& path) {
  try {
    return ReadProfileFile(path);
  } catch (const Error& error) {
    throw Error(Printable(path) + ": " + error.what());
  }
}

}  // namespace profd
