#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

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

using FormatName = std::pair<std::string_view, Format>;

constexpr std::array<FormatName, 7> kFormatNames{{{"table", Format::kTable},
                                                  {"json", Format::kJson},
                                                  {"folded", Format::kFolded},
                                                  {"callgrind", Format::kCallgrind},
                                                  {"massif", Format::kMassif},
                                                  {"pprof", Format::kPprof},
                                                  {"html", Format::kHtml}}};

// Beside the formats' own names.
constexpr std::array<FormatName, 7> kOtherExtensions{{{"txt", Format::kTable},
                                                      {"collapsed", Format::kFolded},
                                                      {"pb.gz", Format::kPprof},
                                                      {"pb", Format::kPprof},
                                                      {"pprof.gz", Format::kPprof},
                                                      {"prof", Format::kPprof},
                                                      {"htm", Format::kHtml}}};

std::string LowerCase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

void CheckFileSize(size_t size) {
  if (size > kMaxFileBytes)
    throw Error("the file is over the limit of 1 GiB: record a shorter profile");
}

// Pipes work too, and an endless one stops at the limit.
std::string ReadProfileBytes(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) ThrowErrno("cannot open it");
  CheckFileSize(status.st_size);
  std::string bytes;
  bytes.reserve(status.st_size);
  std::array<char, size_t{64} * 1024> chunk{};
  while (const ssize_t got = read(file.get(), chunk.data(), chunk.size())) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) ThrowErrno("cannot read it");
    CheckFileSize(bytes.size() + got);
    bytes.append(chunk.data(), got);
  }
  return bytes;
}

Profile ParseProfile(std::string bytes) {
  if (IsGzip(bytes)) bytes = Gunzip(bytes);
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    throw Error("it is UTF-16: save it as UTF-8");
  // No text has these bytes, and every pprof file soon has one: a first field, or an empty string.
  constexpr size_t kTelling = 4096;
  const bool binary =
      std::string_view(bytes).substr(0, kTelling).find_first_of(std::string_view("\0\x08", 2)) !=
      std::string_view::npos;
  return binary ? ReadPprof(bytes) : ReadFolded(bytes);
}

}  // namespace

Profile LoadProfile(const std::string& path) {
  try {
    return ParseProfile(ReadProfileBytes(path));
  } catch (const Error& error) {
    throw Error(Printable(path) + ": " + error.what());
  }
}

Format ParseFormat(std::string_view name) {
  const auto* found = std::ranges::find(kFormatNames, LowerCase(name), &FormatName::first);
  if (found != kFormatNames.end()) return found->second;
  throw UsageError("there is no format " + Printable(name) +
                   ": choose table, json, folded, callgrind, massif, pprof or html");
}

std::optional<Format> FormatOfFileName(std::string_view path) {
  const std::string name = LowerCase(BaseName(path));
  for (const auto& extensions : {kFormatNames, kOtherExtensions}) {
    for (const auto& [extension, format] : extensions) {
      if (name.ends_with("." + std::string(extension))) return format;
    }
  }
  for (const char* image : {".svg", ".png", ".pdf"}) {
    if (name.ends_with(image))
      throw UsageError("for a flame graph, give a name that ends in .html");
  }
  if (name.find("callgrind") != std::string::npos || name.ends_with(".kcg"))
    return Format::kCallgrind;
  if (name.find("massif") != std::string::npos) return Format::kMassif;
  return std::nullopt;
}

}  // namespace profd
