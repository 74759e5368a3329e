#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "client/report/report.h"
#include "common/error.h"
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

}  // namespace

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
