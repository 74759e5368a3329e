#include "daemon/model/resident/resident_splitter.h"

#include <algorithm>
#include <utility>

namespace profd {
namespace {

using AreaUse = AnonymousArea::Use;

// A part of an area that has one origin.
struct Piece {
  uint64_t start = 0;
  uint64_t end = 0;
  const AnonymousArea* area = nullptr;
  const PageSet* older = nullptr;      // Null if it has no older pages.
  const MappedRange* range = nullptr;  // Null if its mapping was not seen.
  bool holds_blocks = false;
  uint64_t block_bytes = 0;
  uint64_t older_block_bytes = 0;
};

// The first brk that is seen does not say how much of the heap was there before it.
bool TellsOrigin(const MappedRange& range) { return !range.is_older && !range.is_break; }

std::vector<Piece> CutIntoPieces(const PageScan& scan, const std::vector<PageSet>& older,
                                 const MappingLedger::Ranges& ranges) {
  std::vector<Piece> pieces;
  auto next = ranges.begin();
  for (size_t i = 0; i < scan.areas.size(); ++i) {
    const AnonymousArea& area = scan.areas[i];
    for (uint64_t start = area.pages.start(); start < area.pages.end(); start = pieces.back().end) {
      while (next != ranges.end() && (next->second.end <= start || !TellsOrigin(next->second)))
        ++next;
      Piece& piece = pieces.emplace_back(Piece{start, area.pages.end(), &area});
      if (next != ranges.end() && next->first <= start) {
        piece.range = &next->second;
        piece.end = std::min(piece.end, piece.range->end);
        continue;
      }
      if (next != ranges.end()) piece.end = std::min(piece.end, next->first);
      if (start < area.stack_end) piece.end = std::min(piece.end, area.stack_end);
      if (!older.empty()) piece.older = &older[i];
    }
  }
  return pieces;
}

// Sums the resident bytes of blocks, by piece and by stack.
class BlockMeasurer {
 public:
  explicit BlockMeasurer(std::vector<Piece>& pieces) : pieces_(pieces) {}

  void Add(const BlockPlace& block) {
    const uint64_t end = block.address + std::min(block.size, UINT64_MAX - block.address);
    for (size_t i = FirstPast(block.address); i < pieces_.size() && pieces_[i].start < end; ++i) {
      Piece& piece = pieces_[i];
      const uint64_t from = std::max(block.address, piece.start);
      const uint64_t to = std::min(end, piece.end);
      const uint64_t bytes = piece.area->pages.BytesIn(from, to);
      piece.holds_blocks = true;
      piece.block_bytes += bytes;
      if (piece.older != nullptr) piece.older_block_bytes += piece.older->BytesIn(from, to);
      if (block.stack >= by_stack_.size()) by_stack_.resize(block.stack + 1);
      by_stack_[block.stack] += bytes;
    }
  }

  std::vector<StackHolding> Holdings() const {
    std::vector<StackHolding> holdings;
    for (StackId stack = 0; stack < by_stack_.size(); ++stack) {
      if (by_stack_[stack] != 0) holdings.push_back({stack, by_stack_[stack]});
    }
    return holdings;
  }

 private:
  // Blocks come in no order, and a search for each would be most of a reading's cost.
  size_t FirstPast(uint64_t address) {
    constexpr int kHintShift = 18;
    size_t& hint = hints_[(address >> kHintShift) % hints_.size()];
    if (hint >= pieces_.size() || address < pieces_[hint].start || address >= pieces_[hint].end) {
      hint = std::ranges::upper_bound(pieces_, address, {}, &Piece::end) - pieces_.begin();
    }
    return hint;
  }

  std::vector<Piece>& pieces_;
  std::vector<size_t> hints_ = std::vector<size_t>(16384);
  std::vector<uint64_t> by_stack_;
};

uint64_t Less(uint64_t whole, uint64_t part) { return whole - std::min(whole, part); }

// Nothing for memory that goes to the stack that mapped it.
std::optional<ResidentPart> OwnerOf(const Piece& piece, bool is_allocators) {
  const AreaUse use = piece.area->use;
  if (is_allocators || use == AreaUse::kBreak) return ResidentPart::kSlack;
  if (piece.range != nullptr) {
    if (piece.range->is_thread_stack) return ResidentPart::kThreadStacks;
    return std::nullopt;
  }
  if (use == AreaUse::kFirstStack || piece.start < piece.area->stack_end)
    return ResidentPart::kThreadStacks;
  return use == AreaUse::kGlobals ? ResidentPart::kFiles : ResidentPart::kUnexplained;
}

// Counts each range once, though it may come in several pieces in a row.
class RangeCounter {
 public:
  RangeCounter(ResidentSplit& split, int64_t now) : split_(split), now_(now) {}

  MappedByStack& Add(const MappedRange& range) {
    MappedByStack& mapped = split_.mappings[range.stack];
    if (std::exchange(last_, &range) == &range) return mapped;
    const int64_t age = std::max<int64_t>(0, now_ - range.born_ns);
    mapped.mean_age_ns += (age - mapped.mean_age_ns) / static_cast<int64_t>(++mapped.ranges);
    return mapped;
  }

 private:
  ResidentSplit& split_;
  const int64_t now_;
  const MappedRange* last_ = nullptr;
};

void CountOtherAreas(const PageScan& scan, const MappingLedger& mappings, RangeCounter& counter) {
  for (const PageSet& area : scan.other_areas) {
    for (auto next = mappings.FirstEndingAfter(area.start());
         next != mappings.ranges().end() && next->first < area.end(); ++next) {
      const MappedRange& range = next->second;
      if (!TellsOrigin(range)) continue;
      counter.Add(range).other_bytes +=
          area.BytesIn(std::max(range.start, area.start()), std::min(range.end, area.end()));
    }
  }
}

}  // namespace

std::vector<PageSet> ResidentSplitter::FindOlderPages(const PageScan& scan) const {
  std::vector<PageSet> older;
  if (!was_running_) return older;
  older.reserve(scan.areas.size());
  for (const AnonymousArea& area : scan.areas) {
    older.push_back(older_pages_ ? PageSet(area.pages.start(), area.pages.end()) : area.pages);
  }
  if (!older_pages_) return older;
  size_t next = 0;
  for (const PageSet& before : *older_pages_) {
    before.ForEach([&](uint64_t page) {
      while (next < older.size() && older[next].end() <= page) ++next;
      if (next < older.size() && older[next].start() <= page && scan.areas[next].pages.Has(page))
        older[next].Add(page);
    });
  }
  return older;
}

ResidentSplit ResidentSplitter::Split(const PageScan& scan, const MappingLedger& mappings,
                                      const BlockSource& blocks, int64_t now) {
  older_pages_ = FindOlderPages(scan);
  std::vector<Piece> pieces = CutIntoPieces(scan, *older_pages_, mappings.ranges());
  BlockMeasurer measurer(pieces);
  ResidentSplit split;
  split.follows_blocks = blocks([&](std::span<const BlockPlace> some) {
    for (const BlockPlace& block : some) measurer.Add(block);
  });
  split.blocks = measurer.Holdings();

  const auto key_of = [](const Piece& piece) {
    return piece.range != nullptr ? std::pair(piece.range->start, piece.range->born_ns)
                                  : std::pair(piece.start, int64_t{0});
  };
  const auto known = std::exchange(allocators_ranges_, {});
  for (const Piece& piece : pieces) {
    if (piece.holds_blocks || known.contains(key_of(piece)))
      allocators_ranges_.insert(key_of(piece));
  }
  RangeCounter counter(split, now);
  for (const Piece& piece : pieces) {
    uint64_t bytes = Less(piece.area->pages.BytesIn(piece.start, piece.end), piece.block_bytes);
    std::optional<ResidentPart> owner = OwnerOf(piece, allocators_ranges_.contains(key_of(piece)));
    if (!owner) {
      counter.Add(*piece.range).resident_bytes += bytes;
      continue;
    }
    if (owner == ResidentPart::kThreadStacks && piece.range != nullptr) {
      counter.Add(*piece.range).other_bytes += bytes;
    }
    // Slack cannot be told from the blocks of before the attach.
    if (piece.older != nullptr &&
        (owner == ResidentPart::kSlack || owner == ResidentPart::kUnexplained)) {
      const uint64_t older = std::min(
          bytes, Less(piece.older->BytesIn(piece.start, piece.end), piece.older_block_bytes));
      split[ResidentPart::kBeforeAttach] += older;
      bytes -= older;
      if (owner == ResidentPart::kUnexplained && sees_mappings_)
        owner = ResidentPart::kOlderMappings;
    }
    split[*owner] += bytes;
  }
  CountOtherAreas(scan, mappings, counter);
  split[ResidentPart::kFiles] += scan.files;
  split[ResidentPart::kSharedMemory] += scan.shared;
  split[ResidentPart::kOwn] += scan.own;
  split[ResidentPart::kUnexplained] += Less(scan.rss, split.Total());
  return split;
}

}  // namespace profd
