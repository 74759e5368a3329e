#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "common/error.h"
#include "profile/builder.h"
#include "profile/formats/folded.h"
#include "profile/formats/folded_names.h"
#include "profile/limits.h"
#include "profile/metrics.h"
#include "profile/stack_queue.h"
#include "profile/text.h"

namespace profd {
namespace {

std::string_view TrimBlanks(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

int64_t ParseFoldedValue(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const std::string_view rest(end, text.end());
  // Accept 12.0, which scripts that count in floating point print. Reject 12.000, which may mean
  // twelve thousand.
  if (error == std::errc() && value >= 0 && (rest.empty() || rest == ".0" || rest == ".00")) {
    return value;
  }
  if (error == std::errc::result_out_of_range) throw Error("the count is over the limit of 2^61");
  constexpr size_t kShown = 40;
  throw Error("\"" + Printable(text.substr(0, kShown)) + "\" is not a whole number from 0 up");
}

}  // namespace

class FoldedParser::Stacks {
 public:
  Stacks()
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
    names_.clear();
    for (size_t start = KeepSharedCallers(text); start < text.size();) {
      const size_t end = std::min(text.find(';', start), text.size());
      AddName(TrimBlanks(text.substr(start, end - start)), end);
      start = end + 1;
    }
    known_names_.Find(names_, frames_, [&](std::string_view name) { return AddLocation(name); });
    queued_values_.push_back(value);
    queue_.Push(frames_);
  }

  Profile Finish() {
    builder_.profile().nodes = queue_.Finish();
    return builder_.Finish();
  }

 private:
  void AddSamples(std::span<const NodeId> leaves, std::span<const Node> added) {
    budget_.Spend(added.size() * kBytesPerNode);
    for (size_t i = 0; i < leaves.size(); ++i) {
      builder_.AddValue(metric_, builder_.AddSampleAt(thread_, leaves[i]), queued_values_[i]);
    }
    queued_values_.erase(queued_values_.begin(), queued_values_.begin() + std::ssize(leaves));
  }

  // Most files are sorted, so a line begins like the one before. Returns where it differs.
  size_t KeepSharedCallers(std::string_view text) {
    const size_t shared = std::ranges::mismatch(text, previous_).in1 - text.begin();
    previous_ = text;
    ends_.erase(std::ranges::lower_bound(ends_, shared), ends_.end());
    frames_.resize(ends_.size());
    return ends_.empty() ? 0 : ends_.back() + 1;
  }

  void AddName(std::string_view name, size_t end) {
    if (name.empty()) return;
    if (ends_.size() == kMaxStackDepth) {
      throw Error("the stack has more than " + std::to_string(kMaxStackDepth) + " frames");
    }
    names_.emplace_back(name.data(), name.size());
    ends_.push_back(end);
  }

  LocationId AddLocation(std::string_view name) {
    // What a new name takes as a function and a location, with their indexes.
    constexpr size_t kNameBytes = 256;
    budget_.Spend(kNameBytes + 2 * name.size());
    return builder_.AddNamedFrame(name);
  }

  ProfileBuilder builder_;
  MetricId metric_;
  ThreadId thread_;
  ReadingBudget budget_;
  int64_t total_ = 0;
  FoldedNames known_names_;
  StackQueue queue_{std::bind_front(&Stacks::AddSamples, this)};
  std::vector<int64_t> queued_values_;
  std::vector<std::string_view> names_;  // Those of a line that differ from the line before.
  std::string previous_;
  std::vector<LocationId> frames_;  // Those of `previous_`, root first.
  std::vector<size_t> ends_;        // Where each ends in it.
};

FoldedParser::FoldedParser() : stacks_(std::make_unique<Stacks>()) {}
FoldedParser::~FoldedParser() = default;

void FoldedParser::AddLine(std::string_view line) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  ++lines_;
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  try {
    stacks_->ReadLine(line.substr(0, line.find_last_not_of('\r') + 1));
  } catch (const Error& error) {
    throw Error("line " + std::to_string(lines_) + ": " + error.what() +
                "; give a pprof file, or folded lines such as \"main;parse 12\"");
  }
}

std::string_view FoldedParser::AddLines(std::string_view text, char newline) {
  for (size_t end = text.find(newline); end != std::string_view::npos; end = text.find(newline)) {
    AddLine(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return text;
}

void FoldedParser::Add(std::string_view piece) {
  const size_t end = piece.find('\n');
  unfinished_line_ += piece.substr(0, end);
  if (end == std::string_view::npos) return;
  AddLine(unfinished_line_);
  unfinished_line_ = AddLines(piece.substr(end + 1), '\n');
}

Profile FoldedParser::Finish() {
  // Carriage returns end lines only in a file that has no line feed.
  AddLine(lines_ == 0 ? AddLines(unfinished_line_, '\r') : std::string_view(unfinished_line_));
  Profile profile = stacks_->Finish();
  if (profile.samples.empty())
    throw Error("there are no stacks in it; give a pprof or folded file");
  stacks_.reset();
  return profile;
}

Profile ReadFolded(std::string_view text) {
  FoldedParser parser;
  parser.Add(text);
  return parser.Finish();
}

}  // namespace profd
