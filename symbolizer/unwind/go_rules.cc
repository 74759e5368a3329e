#include "symbolizer/unwind/go_rules.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "symbolizer/go_functions.h"

namespace profd {
namespace {

// A range of code in which the return address is `bytes` above SP.
struct GoFrameSize {
  uint64_t start = 0;
  uint64_t end = 0;
  int32_t bytes = 0;
};

// Returns zero if the input ends early. Zero also marks the end of a table.
uint32_t TakeGoVarint(Bytes& bytes) {
  uint32_t value = 0;
  for (int shift = 0; shift < 32 && !bytes.empty(); shift += 7) {
    const uint8_t byte = bytes.front();
    bytes = bytes.subspan(1);
    value |= static_cast<uint32_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return 0;
}

// The table consists of pairs: a zigzag-coded change of frame size, and the length of the code with
// that size.
std::vector<GoFrameSize> ReadGoFrameSizes(const GoFunction& function) {
  constexpr int64_t kLargestFrame = 1 << 30;
  const uint64_t end = function.symbol.address + function.symbol.size;
  std::vector<GoFrameSize> sizes;
  Bytes table = function.frame_sizes;
  int64_t bytes = -1;
  for (uint64_t at = function.symbol.address; at < end; at = sizes.back().end) {
    const int64_t change = TakeGoVarint(table);
    const uint64_t length = TakeGoVarint(table);
    bytes += (change >> 1) ^ -(change & 1);
    if (change == 0 || length == 0 || bytes < 0 || bytes > kLargestFrame) break;
    sizes.push_back({at, at + std::min(length, end - at), static_cast<int32_t>(bytes)});
  }
  return sizes;
}

// The addresses from which a prologue has saved FP below the return address, and has set FP.
struct GoPrologue {
  uint64_t saved = UINT64_MAX;
  uint64_t set = UINT64_MAX;
  bool pushes = false;  // Go's prologues use push from 1.21 on.
};

bool HasCodeAt(const ElfImage& image, uint64_t address, std::initializer_list<uint8_t> code) {
  const Bytes bytes = image.BytesAt(address);
  return bytes.size() >= code.size() && std::equal(code.begin(), code.end(), bytes.begin());
}

// `first` is where the frame first has a size.
GoPrologue FindGoPrologue(const ElfImage& image, const GoFrameSize& first) {
  const uint64_t at = first.start;
  // Either push %rbp; mov %rsp,%rbp.
  if (first.bytes == 8 && HasCodeAt(image, at - 1, {0x55, 0x48, 0x89, 0xe5}))
    return {at, at + 3, true};
  // Otherwise sub $N,%rsp; mov %rbp,N-8(%rsp); lea N-8(%rsp),%rbp, in three sizes.
  if (HasCodeAt(image, at, {0x48, 0x89, 0x2c, 0x24})) return {at + 4, at + 8};
  if (HasCodeAt(image, at, {0x48, 0x89, 0x6c, 0x24})) return {at + 5, at + 10};
  if (HasCodeAt(image, at, {0x48, 0x89, 0xac, 0x24})) return {at + 8, at + 16};
  return {};
}

// The scheduler runs beneath these, while the goroutine that came here may run on another thread.
bool LeavesGoroutine(std::string_view name) {
  return name == "runtime.mcall" || name == "runtime.morestack" || name == "gogo";
}

void AddGoFunction(const ElfImage& image, const GoFunction& function,
                   std::vector<RuleRange>& rules) {
  const std::vector<GoFrameSize> sizes = ReadGoFrameSizes(function);
  if (sizes.empty()) return;
  const std::string_view name = function.symbol.name;
  const uint64_t start = sizes.front().start;
  // A return address is looked up one byte before it.
  if (name == "runtime.sigreturn" || name == "runtime.sigreturn__sigaction") {
    if (!rules.empty()) rules.back().end = std::min(rules.back().end, start - 1);
    return rules.push_back({start - 1, sizes.back().end, {.kind = UNWIND_SIGNAL}});
  }
  if ((function.outermost && name != "runtime.sigtramp") || LeavesGoroutine(name)) {
    return rules.push_back({start, sizes.back().end, {.kind = UNWIND_OUTERMOST}});
  }

  const auto first = std::ranges::find_if(sizes, &GoFrameSize::bytes);
  const GoPrologue prologue = first == sizes.end() ? GoPrologue() : FindGoPrologue(image, *first);
  // A new thread has its creator's FP.
  const bool is_clone = name == "runtime.clone";
  // A callback may move the goroutine's stack, and the FP that C code saved is then stale. From
  // Go 1.21 a frame on the goroutine's stack leads past the C code.
  const bool bridges_c = name == "runtime.cgocallback" && prologue.pushes;
  const bool switches = function.switches_stack && !is_clone && !bridges_c;
  const auto rule_at = [&](uint64_t address, int32_t bytes) -> unwind_rule {
    const bool has_frame = bytes > 0 && address >= prologue.set;
    // Before Go 1.21 some have no frame of their own, and their direct caller is then missed.
    if (switches && (has_frame || prologue.set == UINT64_MAX)) return {.kind = UNWIND_OTHER_STACK};
    const bool saved = bytes > 0 && address >= prologue.saved;
    return {.offset = bytes + 8,
            .kind = UNWIND_OFFSET,
            .reg = UNWIND_SP,
            .fp_slot = static_cast<int8_t>(saved ? -2 : UNWIND_SLOT_SAME),
            .bx_slot = UNWIND_SLOT_LOST};
  };
  for (const GoFrameSize& size : sizes) {
    uint64_t at = size.start;
    for (const uint64_t end : {prologue.saved, prologue.set, size.end}) {
      if (end <= at || end > size.end) continue;
      rules.push_back({at, end, rule_at(at, size.bytes)});
      at = end;
    }
    // Before Go 1.21, FP is the caller's again by the closing add $N,%rsp.
    const uint64_t last = size.end - 4;
    if (switches && size.bytes > 0 && last > rules.back().start &&
        HasCodeAt(image, last, {0x48, 0x83, 0xc4, static_cast<uint8_t>(size.bytes), 0xc3})) {
      rules.back().end = last;
      rules.push_back({last, size.end, rule_at(start, size.bytes)});
    }
  }
}

}  // namespace

std::vector<RuleRange> GoRules(const ElfImage& image) {
  std::vector<RuleRange> rules;
  for (const GoFunction& function : ReadGoTable(image)) {
    // This bounds the work that a damaged table can ask for.
    if (image.BytesAt(function.symbol.address).size() < function.symbol.size) continue;
    AddGoFunction(image, function, rules);
  }
  return rules;
}

}  // namespace profd
