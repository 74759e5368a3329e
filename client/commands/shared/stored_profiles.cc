#include "client/commands/shared/stored_profiles.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "client/cli/arguments.h"
#include "client/io/connection.h"
#include "client/report/quantities.h"
#include "fleet/clickhouse/query.h"
#include "fleet/labels.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/merge.h"
#include "profile/metrics.h"

namespace profd {
namespace {

bool IsText(const ViewOptions& view) {
  return view.format == Format::kTable || view.format == Format::kJson;
}

class StoreSum {
 public:
  StoreSum(const Selection& selection, const ViewOptions& view)
      : selection_(selection), view_(view) {}

  void Add(const std::string& path, std::string_view bytes) {
    std::optional<Profile> part;
    try {
      // Require gzip, because its checksum is our only way to detect a damaged file.
      if (!IsGzip(bytes)) throw Error("not a stored profile");
      part = SelectSamples(ReadPprof(bytes), selection_);
    } catch (const Error&) {
      damaged_.push_back(path);
    }
    if (!part) return;
    ++census_.profiles;
    census_.first_start = std::min(census_.first_start, part->provenance.start_unix_ns);
    census_.last_start = std::max(census_.last_start, part->provenance.start_unix_ns);
    // Merging appends timelines and sizes without summing them, so unused ones would waste memory.
    if (IsText(view_) && view_.view == View::kLeaks) {
      for (Timeline& timeline : part->timelines) timeline.snapshots = {};
    } else if (IsText(view_) && view_.view != View::kTimeline) {
      part->timelines.clear();
    }
    if (IsText(view_) && view_.view != View::kSizes) part->sizes.clear();
    merger_.Add(std::move(*part));
  }

  Profile Finish() {
    const std::string damage =
        damaged_.empty()
            ? ""
            : fmt::format("left out {} of the store, such as {}; delete what is damaged",
                          ShowCounted(damaged_.size(), "damaged file"), damaged_[0]);
    if (census_.profiles == 0 && !damage.empty()) throw Error("no profile is left: " + damage);
    Profile sum = merger_.Finish();
    DescribeSum(selection_, census_, sum);
    if (!damage.empty()) MarkIncomplete(damage, sum);
    return sum;
  }

 private:
  const Selection& selection_;
  const ViewOptions& view_;
  ProfileMerger merger_;
  Census census_;
  std::vector<std::string> damaged_;
};

Profile SumStore(const std::string& socket, const Selection& selection, const ViewOptions& view) {
  StoreSum sum(selection, view);
  Request request{.command = Command::kStored, .range = {selection.since, selection.until}};
  while (true) {
    const auto [reply, all] = Ask(socket, request);
    if (reply.stored.empty()) return sum.Finish();
    size_t offset = 0;
    for (const StoredFile& file : reply.stored) {
      sum.Add(file.path, std::string_view(all).substr(offset, file.bytes));
      offset += file.bytes;
    }
    request.range.after = reply.stored.back().path;
  }
}

FleetDetail DetailFor(const ViewOptions& view) {
  if (view.view == View::kTimeline || view.format == Format::kMassif) {
    throw UsageError("heap timelines stay on their hosts; ask there, without --fleet");
  }
  const RowKind kind = view.rows.kind;
  const bool owners =
      kind == RowKind::kLabel || kind == RowKind::kProcess || kind == RowKind::kThread;
  const bool filtered = !view.focus.empty() || !view.ignore.empty() || !view.ignore_fns.empty() ||
                        !view.alloc_fns.empty() || !view.alloc_in.empty();
  // Only whole stacks tell the time in profd's own probes, which a gate must leave out.
  const bool judges_cpu = view.fail_above && (view.metric.empty() || IsCpuMetric(view.metric));
  return {.rows = view.rows,
          .stacks = !IsText(view) || !owners || filtered || judges_cpu || view.view != View::kRows,
          .sizes = view.view == View::kSizes || view.format != Format::kTable};
}

Profile SumSelection(const Invocation& invocation, const Selection& selection,
                     const ViewOptions& view) {
  if (selection.since >= selection.until) {
    throw UsageError("the range ends before it begins; give the earlier time first, as in 2h..1h");
  }
  if (invocation.fleet.url.empty()) {
    if (invocation.fleet != Endpoint{})
      throw UsageError("--credentials and --ca-file need --fleet");
    return SumStore(invocation.socket, selection, view);
  }
  ClickHouse server(HttpClient(invocation.fleet));
  return QueryFleet(server, selection, DetailFor(view));
}

bool IsLabelOperand(std::string_view text) {
  return text.find('=') != std::string_view::npos && IsLabelKey(text.substr(0, text.find('=')));
}

bool LooksLikeSelector(const std::string& text) {
  const bool range = text.find("..") != std::string::npos && text.find('/') == std::string::npos;
  return (range || IsLabelOperand(text)) && access(text.c_str(), F_OK) != 0;
}

Selection Narrowed(Selection selection, const std::string& operand, int64_t now) {
  if (IsLabelOperand(operand)) {
    selection.where.erase(operand.substr(0, operand.find('=')));
    AddCondition(operand, selection);
    return selection;
  }
  const size_t dots = operand.find("..");
  if (dots == std::string::npos) {
    throw UsageError("of stored profiles, OLD and NEW are each FROM..TO (2h..1h) or LABEL=VALUE");
  }
  const std::string until = operand.substr(dots + 2);
  if (dots > 0)
    selection.since = std::max(selection.since, ParseMoment(operand.substr(0, dots), now));
  if (!until.empty()) selection.until = std::min(selection.until, ParseMoment(until, now));
  return selection;
}

// `diff 5m now` gives two moments where two ranges are needed.
void RefuseBareMoment(const std::string& operand) {
  if (NamesRecording(operand) || access(operand.c_str(), F_OK) == 0) return;
  try {
    ParseMoment(operand, Now(CLOCK_REALTIME));
  } catch (const Error&) {
    return;
  }
  throw UsageError("'" + operand +
                   "' is a moment, but diff compares two ranges of stored profiles, each FROM..TO; "
                   "for the last 5 minutes against the 5 before: profctl diff 10m..5m 5m..now");
}

}  // namespace

std::optional<Profile> LoadStored(const Invocation& invocation, const ViewOptions& view) {
  if (!invocation.selection) return std::nullopt;
  if (!invocation.operands.empty()) {
    throw UsageError(
        "--since, --until, --where and --fleet choose stored profiles; drop the SOURCE");
  }
  return SumSelection(invocation, *invocation.selection, view);
}

std::optional<std::pair<Profile, Profile>> LoadStoredPair(const Invocation& invocation,
                                                          const ViewOptions& view) {
  const std::vector<std::string>& sides = invocation.operands;
  std::ranges::for_each(sides, RefuseBareMoment);
  if (!invocation.selection && !std::ranges::all_of(sides, LooksLikeSelector)) return std::nullopt;
  const Selection shared = invocation.selection.value_or(Selection{});
  const int64_t now = Now(CLOCK_REALTIME);
  const Selection old_side = Narrowed(shared, sides[0], now);
  const Selection new_side = Narrowed(shared, sides[1], now);
  return std::pair{SumSelection(invocation, old_side, view),
                   SumSelection(invocation, new_side, view)};
}

}  // namespace profd
