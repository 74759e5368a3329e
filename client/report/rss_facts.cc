#include "client/report/rss_facts.h"

#include "client/report/quantities.h"
#include "profile/metrics.h"
#include "profile/rss.h"

namespace profd {

std::vector<std::string> DescribeRss(const Profile& profile, bool is_whole) {
  constexpr int64_t kLeastChange = int64_t{256} * 1024;
  const std::optional<RssSummary> rss = SummarizeRss(profile);
  if (!rss) return {};
  std::vector<std::string> facts{(rss->is_live ? "RSS: " : "RSS: peak ") + ShowBytes(rss->bytes)};
  if (rss->processes > 1) {
    facts.back() += rss->is_live ? " summed over " + ShowCount(rss->processes) + " processes"
                                 : " in the largest process";
  }
  if (std::abs(rss->growth) >= kLeastChange) {
    facts.push_back((rss->growth > 0 ? "+" : "") + ShowBytes(rss->growth) + " since the attach");
  }
  if (rss->processes == 1 && rss->peak > rss->bytes + rss->bytes / 20)
    facts.push_back("highest " + ShowBytes(rss->peak));
  const bool shows_split = profile.provenance.default_metric == kResident;
  if (rss->beyond_heap == RssSummary::Doubt::kNone || !is_whole || shows_split) return facts;
  const std::string option =
      FindMetric(profile, kResident) != nullptr ? "report --resident" : "--resident";
  const bool has_heap = FindMetric(profile, kInuseSpace) != nullptr;
  const bool is_growth = rss->beyond_heap == RssSummary::Doubt::kGrowth;
  const std::string part = is_growth ? "that growth" : "RSS";
  facts.push_back(has_heap ? "the heap explains little of " + part + ": " + option + " splits it"
                           : option + " explains it");
  return facts;
}

}  // namespace profd
