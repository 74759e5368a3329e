#include "daemon/report/resident_writer.h"

#include <algorithm>

#include "common/spelling.h"
#include "profile/allocators.h"

namespace profd {

void ResidentWriter::Write(ProcessWriter& writer, const Tally::Contents& tally, bool is_attached) {
  Profile& profile = builder_.profile();
  if (tally.rss) {
    RssHistory& history = profile.rss.emplace_back(*tally.rss);
    history.process = writer.process();
    if (!tally.ledger || columns_.ledger.empty()) history.readings = {};
  }
  if (!columns_.resident || !tally.resident) return;
  ResidentSplit split = *tally.resident;
  for (const auto& [stack, bytes] : split.blocks) {
    if (const std::optional<SampleId> sample = writer.HeapSample(stack))
      writer.Add(columns_.resident, *sample, bytes);
  }
  for (const auto& [stack, mapped] : split.mappings) {
    const StackNode leaf = tally.counts[stack].node;
    if (const std::optional<ResidentPart> owner = OwnerOfMapping(leaf)) {
      split[*owner] += mapped.resident_bytes;
      continue;
    }
    if ((is_attached ? mapped.AllBytes() : mapped.resident_bytes) == 0 && mapped.growth == 0)
      continue;
    const SampleId sample = writer.AddSample(
        0, stack == Tally::kLostStack ? shaper_.ForLostStack() : shaper_.ForMapping(leaf));
    writer.Add(columns_.resident, sample, mapped.resident_bytes);
    if (!is_attached) continue;
    profile.mappings.push_back(
        {sample, mapped.ranges, mapped.AllBytes(), mapped.growth, mapped.mean_age_ns});
  }
  if (!split.follows_blocks)
    std::swap(split[ResidentPart::kSlack], split[ResidentPart::kAllocator]);
  for (size_t i = 0; i < split.parts.size(); ++i) {
    if (split.parts.at(i) == 0) continue;
    const LocationId frame = builder_.AddNamedFrame(Spelling(static_cast<ResidentPart>(i)));
    writer.Add(columns_.resident, writer.AddSample(0, builder_.AddNode(kRootNode, frame)),
               split.parts.at(i));
  }
}

std::optional<ResidentPart> ResidentWriter::OwnerOfMapping(StackNode leaf) {
  const StackShaper::Origin origin = shaper_.OriginOf(leaf);
  if (origin == StackShaper::Origin::kOwnLibrary) return ResidentPart::kOwn;
  if (origin == StackShaper::Origin::kBelowHook) return ResidentPart::kSlack;
  const NodeId node = shaper_.ForSample(shaper_.FindMapper(leaf));
  const Profile& profile = builder_.profile();
  if (allocators_.empty()) allocators_ = FindAllocatorFunctions(profile);
  for (const LocationId location : profile.Stack(node)) {
    const FunctionId function = profile.locations[location].lines.back().function;
    if (function < allocators_.size() && allocators_[function] != Allocator::kNone)
      return ResidentPart::kSlack;
  }
  // It maps the zeroed globals of libraries.
  return origin == StackShaper::Origin::kDynamicLinker ? std::optional(ResidentPart::kFiles)
                                                       : std::nullopt;
}

}  // namespace profd
