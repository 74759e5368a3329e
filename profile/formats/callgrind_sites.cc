#include "profile/formats/callgrind_sites.h"

#include <algorithm>
#include <utility>

#include "profile/id_map.h"
#include "profile/inclusive_sums.h"
#include "profile/metrics.h"
#include "profile/stack_walk.h"

namespace profd {
namespace {

class CostSiteSummer {
 public:
  CostSiteSummer(const RowIndex& index, std::span<const uint32_t> lines,
                 std::span<const CallgrindEvent> events)
      : index_(&index), events_(events), sums_(events.size()) {
    frames_.reserve(lines.size());
    for (LocationId id = 0; id < lines.size(); ++id) {
      frames_.push_back(FrameOf(index.RowsAt(id).front(), lines[id]));
    }
    root_ = FrameOf(static_cast<RowId>(index.names().size()), 0);
    result_.totals.resize(events.size());
  }

  CostSites Sum() {
    FindCallees();
    std::vector<int64_t> has_cost(profile_->samples.size());
    for (const CallgrindEvent& event : events_) {
      for (SampleId id = 0; id < has_cost.size(); ++id) has_cost[id] |= event.ValueOf(id);
    }
    ForEachWithValue(*profile_, index_->order(), has_cost, [&](SampleId id) { AddSample(id); });
    result_.costs = sums_.Finish();
    return std::move(result_);
  }

 private:
  struct Frame {
    RowId function = 0;
    uint32_t place = 0;  // A number for the function and line together.
  };

  Frame FrameOf(RowId function, uint32_t line) {
    const uint32_t place = places_.Add(PairKey(function, line), lines_.size());
    if (place == lines_.size()) lines_.push_back(line);
    return {function, place};
  }

  void FindCallees() {
    called_.resize(index_->names().size());
    const std::vector<Node>& nodes = profile_->nodes;
    const std::vector<bool> used = FindUsedNodes(*profile_);
    for (NodeId id = 1; id < nodes.size(); ++id) {
      if (used[id] && nodes[id].parent != kRootNode) {
        called_[frames_[nodes[id].location].function] = 1;
      }
    }
  }

  uint32_t SiteOf(Frame frame, RowId callee) {
    const uint32_t site = site_ids_.Find(PairKey(frame.place, callee));
    return site != IdMap::kAbsent ? site : AddSite(frame, callee);
  }

  [[gnu::noinline]] uint32_t AddSite(Frame frame, RowId callee) {
    const auto site = static_cast<uint32_t>(result_.sites.size());
    result_.sites.push_back({frame.function, callee, lines_[frame.place], 0, site});
    sums_.Reserve(size_t{root_.function} + 1, result_.sites.size());
    return site_ids_.Add(PairKey(frame.place, callee), site);
  }

  void AddSample(SampleId id) {
    for (const CallgrindEvent& event : events_) __builtin_prefetch(&event.metric->values[id]);
    const size_t kept = stack_.MoveTo(profile_->samples[id].node);
    const size_t size = std::max<size_t>(1, stack_.size());
    path_.resize(size + 1);
    path_[0] = root_;
    if (stack_.size() == 0) path_[1] = FrameOf(index_->LeafRow(id), 0);
    for (size_t depth = kept; depth < stack_.size(); ++depth) {
      path_[depth + 1] = frames_[stack_[depth]];
      site_ids_.Prefetch(PairKey(path_[depth].place, path_[depth + 1].function));
    }
    site_ids_.Prefetch(PairKey(path_[size].place, CostSite::kSelf));
    // Readers take inclusive cost from the calls into a function, if there are any.
    const size_t first_called = called_[path_[1].function] != 0 ? 0 : 1;
    sums_.LeaveFrom(kept);
    // Charging the inner calls of a recursion too would count the stack twice.
    for (size_t depth = std::max(kept, first_called); depth < size; ++depth) {
      const RowId callee = path_[depth + 1].function;
      sums_.Enter(depth, callee, SiteOf(path_[depth], callee));
    }
    // The leaf's own line is open for this sample alone, under a key that no callee has.
    sums_.Enter(size, root_.function, SiteOf(path_[size], CostSite::kSelf));
    for (size_t i = 0; i < events_.size(); ++i) {
      sums_.Add(events_[i].ValueOf(id), i);
      result_.totals[i] += events_[i].ValueOf(id);
    }
    if (calls_ != nullptr && size > first_called) {
      const uint32_t site = SiteOf(path_[size - 1], path_[size].function);
      result_.sites[site].calls += calls_->values[id];
    }
  }

  const RowIndex* index_;
  const Profile* profile_ = &index_->profile();
  const Metric* calls_ = FindMetric(*profile_, kCalls);
  std::span<const CallgrindEvent> events_;
  IdMap places_;
  std::vector<uint32_t> lines_;  // By place.
  std::vector<Frame> frames_;    // By LocationId.
  Frame root_;
  std::vector<uint8_t> called_;  // By RowId.
  StackCursor stack_{profile_->nodes};
  std::vector<Frame> path_;  // The root, then the frames of `stack_`.
  IdMap site_ids_;
  InclusiveSums sums_;  // By site.
  CostSites result_;
};

}  // namespace

CostSites SumCostSites(const RowIndex& index, std::span<const uint32_t> lines,
                       std::span<const CallgrindEvent> events) {
  return CostSiteSummer(index, lines, events).Sum();
}

}  // namespace profd
