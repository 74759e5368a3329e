#include "profile/formats/folded.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <charconv>
#include <memory_resource>
#include <utility>
#include <vector>

#include "common/error.h"
#include "profile/builder.h"
#include "profile/limits.h"
#include "profile/metrics.h"
#include "profile/text.h"

namespace profd {
namespace {

std::vector<std::string> FoldedNames(const RowIndex& index) {
  std::vector<std::string> names;
  for (const RowName& row : index.names()) {
    names.push_back(Printable(row.name));
    std::ranges::replace(names.back(), ';', ':');
  }
  return names;
}

std::string_view TrimBlanks(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

int64_t ParseFoldedValue(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const std::string_view rest(end, text.end());
  // A script that counts in floating point prints 12.0. But 12.000 may be twelve thousand.
  if (error == std::errc() && value >= 0 && (rest.empty() || rest == ".0" || rest == ".00")) {
    return value;
  }
  if (error == std::errc::result_out_of_range) throw Error("the count is over the limit of 2^61");
  constexpr size_t kShown = 40;
  throw Error("\"" + Printable(text.substr(0, kShown)) + "\" is not a whole number from 0 up");
}

class FoldedReader {
 public:
  FoldedReader()
      : metric_(builder_.AddMetric(kSamples, Accuracy::kSampled)),
        thread_(builder_.AddThread({.process = builder_.AddProcess({})})) {}

  void ReadLine(std::string_view line) {
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (line.empty() || line == "#" || line.starts_with("# ")) return;
    const size_t blank = line.find_last_of(" \t");
    if (blank == std::string_view::npos) throw Error("there is no count");
    const int64_t value = ParseFoldedValue(line.substr(blank + 1));
    AddMagnitude(value, total_);
    const std::string_view text = line.substr(0, blank);
    for (size_t start = KeepSharedCallers(text); start < text.size();) {
      const size_t end = std::min(text.find(';', start), text.size());
      AddFrame(TrimBlanks(text.substr(start, end - start)), end);
      start = end + 1;
    }
    stack_.assign(frames_.rbegin(), frames_.rend());
    builder_.AddValue(metric_, builder_.AddSample(thread_, stack_), value);
  }

  Profile Finish() { return builder_.Finish(); }

 private:
  // Most files are sorted, so a line begins like the one before. Returns where it differs.
  size_t KeepSharedCallers(std::string_view text) {
    const size_t shared = std::ranges::mismatch(text, previous_).in1 - text.begin();
    previous_ = text;
    ends_.erase(std::ranges::lower_bound(ends_, shared), ends_.end());
    frames_.resize(ends_.size());
    return ends_.empty() ? 0 : ends_.back() + 1;
  }

  void AddFrame(std::string_view name, size_t end) {
    if (name.empty()) return;
    if (frames_.size() == kMaxStackDepth) {
      throw Error("the stack has more than " + std::to_string(kMaxStackDepth) + " frames");
    }
    const auto known = locations_.find(name);
    frames_.push_back(known != locations_.end() ? known->second : AddName(name));
    ends_.push_back(end);
  }

  LocationId AddName(std::string_view name) {
    // What a new name takes as a function and a location, with their indexes.
    constexpr size_t kNameBytes = 256;
    budget_.Spend(kNameBytes + 2 * name.size());
    // Copies lie close together, and so stay in the cache.
    char* copy = static_cast<char*>(names_.allocate(name.size(), 1));
    name.copy(copy, name.size());
    return locations_[{copy, name.size()}] = builder_.AddNamedFrame(name);
  }

  ProfileBuilder builder_;
  MetricId metric_;
  ThreadId thread_;
  MemoryBudget budget_;
  int64_t total_ = 0;
  std::pmr::monotonic_buffer_resource names_;
  absl::flat_hash_map<std::string_view, LocationId> locations_;
  std::string_view previous_;
  std::vector<LocationId> frames_;  // Those of `previous_`, root first.
  std::vector<size_t> ends_;        // Where each ends in it.
  std::vector<LocationId> stack_;
};

}  // namespace

std::string WriteFolded(const Profile& profile, const Metric& metric, const RowKey& key) {
  const bool prefixed = !DependsOnStack(key.kind);
  const RowIndex frames(profile, prefixed ? RowKey{} : key);
  // A PID in the name would keep the flame graphs of two runs from lining up.
  const RowIndex owners(profile, {prefixed ? key.kind : RowKind::kProcess, key.label, true});
  const std::vector<std::string> frame_names = FoldedNames(frames);
  const std::vector<std::string> owner_names = FoldedNames(owners);
  std::vector<std::pair<std::string, int64_t>> lines;
  std::vector<RowId> path;
  std::string stack;
  for (SampleId id = 0; id < profile.samples.size(); ++id) {
    if (metric.values[id] == 0) continue;
    owners.GetPath(profile.samples[id], path);
    stack = prefixed ? owner_names[path.front()] + ";" : "";
    frames.GetPath(profile.samples[id], path);
    for (size_t i = path.size(); i-- > 0;) stack.append(frame_names[path[i]]).push_back(';');
    stack.back() = ' ';
    lines.emplace_back(stack, metric.values[id]);
  }
  std::ranges::sort(lines);
  std::string text;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i + 1 < lines.size() && lines[i + 1].first == lines[i].first) {
      lines[i + 1].second += lines[i].second;
    } else {
      text.append(lines[i].first).append(std::to_string(lines[i].second)).push_back('\n');
    }
  }
  return text;
}

Profile ReadFolded(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  FoldedReader reader;
  const char newline = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find(newline));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    try {
      reader.ReadLine(line.substr(0, line.find_last_not_of('\r') + 1));
    } catch (const Error& error) {
      throw Error("line " + std::to_string(number) + ": " + error.what() +
                  "; give a pprof file, or folded lines such as \"main;parse 12\"");
    }
  }
  Profile profile = reader.Finish();
  if (profile.samples.empty())
    throw Error("there are no stacks in it; give a pprof or folded file");
  return profile;
}

}  // namespace profd
