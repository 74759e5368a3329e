#include "profile/formats/callgrind.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "profile/formats/callgrind_events.h"
#include "profile/formats/callgrind_sites.h"
#include "profile/metrics.h"
#include "profile/rows.h"
#include "profile/text.h"

namespace profd {
namespace {

// Callgrind's name compression: a name is spelled out once, then given by its number.
class NameTable {
 public:
  std::string Refer(std::string_view name, RowId identity = 0) {
    const auto [entry, added] = ids_.try_emplace({name, identity}, ids_.size() + 1);
    const std::string id = "(" + std::to_string(entry->second) + ")";
    return added ? id + " " + (name.empty() ? "???" : Printable(name)) + "\n" : id + "\n";
  }

 private:
  absl::flat_hash_map<std::pair<std::string_view, RowId>, size_t> ids_;
};

class CallgrindWriter {
 public:
  CallgrindWriter(const Profile& profile, std::string_view metric)
      : profile_(&profile),
        index_(profile, {}),
        events_(ChooseCallgrindEvents(profile, metric)),
        functions_(index_.names()) {
    functions_.push_back({"[root]"});
  }

  std::string Write() {
    CostSites sums = SumCostSites(index_, FindLines(), events_);
    sites_ = std::move(sums.sites);
    costs_ = std::move(sums.costs);
    totals_ = std::move(sums.totals);
    std::ranges::sort(sites_, {}, [](const CostSite& site) {
      return std::tuple(site.function, site.callee + 1, -site.calls, site.line);
    });
    MoveUncountedCalls();
    WriteHeader();
    for (size_t i = 0; i < sites_.size(); ++i) {
      WriteSite(sites_[i], i == 0 || sites_[i - 1].function != sites_[i].function);
    }
    text_ += "\ntotals:";
    WriteCosts(totals_);
    return std::move(text_);
  }

 private:
  // Each function is given a single file. Otherwise callgrind_annotate would split its cost.
  std::vector<uint32_t> FindLines() {
    std::vector<uint32_t> lines;
    lines.reserve(profile_->locations.size());
    for (LocationId id = 0; id < profile_->locations.size(); ++id) {
      const Line& line = profile_->locations[id].lines.front();
      const std::string& file = profile_->files[line.file];
      RowName& function = functions_[index_.RowsAt(id).front()];
      if (function.file.empty()) function.file = file;
      lines.push_back(BaseName(function.file) == BaseName(file) ? line.line : function.line);
    }
    return lines;
  }

  std::span<int64_t> CostsOf(size_t site) {
    return std::span(costs_).subspan(site * events_.size(), events_.size());
  }

  static void AddCosts(std::span<int64_t> sums, std::span<const int64_t> values) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += values[i];
  }

  // Every call line must have a count of at least 1. Where the calls were counted exactly, that
  // would add a false call, so the line's cost moves to a counted line.
  void MoveUncountedCalls() {
    std::vector<CostSite> kept;
    for (const CostSite& site : sites_) {
      if (site.calls == 0 && !kept.empty() && kept.back().calls > 0 &&
          kept.back().function == site.function && kept.back().callee == site.callee) {
        AddCosts(CostsOf(kept.back().id), CostsOf(site.id));
      } else {
        kept.push_back(site);
      }
    }
    sites_ = std::move(kept);
  }

  void WriteHeader() {
    text_ = "# callgrind format\nversion: 1\ncreator: profd " PROFD_VERSION "\n";
    const std::string& command = profile_->provenance.command;
    if (!command.empty()) text_ += "cmd: " + Printable(command) + "\n";
    text_ += calls_ != nullptr ? "desc: Calls: exact into counted functions, otherwise shown as 1\n"
                               : "desc: Calls: not counted, shown as 1\n";
    for (const Warning& warning : profile_->warnings) {
      text_ += "desc: Warning: " + Printable(warning.text) + "\n";
    }
    text_ += "positions: line\n";
    std::string names;
    for (const CallgrindEvent& event : events_) {
      text_ += "event: " + event.name + " : " + event.description + "\n";
      names += " " + event.name;
    }
    text_ += "events:" + names + "\nsummary:";
    WriteCosts(totals_);
  }

  void WriteSite(const CostSite& site, bool starts_function) {
    if (starts_function) WriteNames(site.function, {"\nob=", "fl=", "fn="});
    if (site.callee != CostSite::kSelf) {
      WriteNames(site.callee, {"cob=", "cfi=", "cfn="});
      text_ += "calls=" + std::to_string(std::max<int64_t>(1, site.calls)) + " " +
               std::to_string(functions_[site.callee].line) + "\n";
    }
    text_ += std::to_string(site.line);
    WriteCosts(CostsOf(site.id));
  }

  void WriteNames(RowId id, const std::array<const char*, 3>& keys) {
    text_.append(keys[0]).append(object_names_.Refer(functions_[id].object));
    text_.append(keys[1]).append(file_names_.Refer(functions_[id].file));
    text_.append(keys[2]).append(function_names_.Refer(functions_[id].name, id));
  }

  void WriteCosts(std::span<const int64_t> costs) {
    for (const int64_t cost : costs) text_ += " " + std::to_string(std::max<int64_t>(0, cost));
    text_ += '\n';
  }

  const Profile* profile_;
  const Metric* calls_ = FindMetric(*profile_, kCalls);
  RowIndex index_;
  std::vector<CallgrindEvent> events_;
  std::vector<RowName> functions_;  // The index's rows, then the synthetic root.
  std::vector<int64_t> totals_;
  std::vector<CostSite> sites_;
  std::vector<int64_t> costs_;
  NameTable object_names_;
  NameTable file_names_;
  NameTable function_names_;
  std::string text_;
};

}  // namespace

std::string WriteCallgrind(const Profile& profile, std::string_view metric) {
  return CallgrindWriter(profile, metric).Write();
}

}  // namespace profd
