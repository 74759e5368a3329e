#include "symbolizer/kernel_symbols.h"

#include <algorithm>
#include <charconv>

#include "symbolizer/address_range.h"
#include "symbolizer/names/demangle.h"

namespace profd {
namespace {

// kallsyms gives no sizes, and code that it does not list must not take a distant name.
constexpr uint64_t kMaxKernelFunctionBytes = 256 << 10;

bool EndsKernelText(std::string_view name) { return name == "_etext" || name == "_einittext"; }

}  // namespace

KernelSymbols::KernelSymbols(std::string kallsyms_text) : text_(std::move(kallsyms_text)) {
  for (std::string_view rest = text_; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    AddLine(line);
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  // Of several at one address the last is found, so functions go after the rest.
  std::stable_sort(symbols_.begin(), symbols_.end(), [](const Symbol& a, const Symbol& b) {
    return a.start != b.start ? a.start < b.start : a.name_size == 0 && b.name_size != 0;
  });
}

// "ADDRESS TYPE NAME", perhaps followed by a tab and "[MODULE]".
void KernelSymbols::AddLine(std::string_view line) {
  uint64_t address = 0;
  const char* digits_end = std::from_chars(line.begin(), line.end(), address, 16).ptr;
  line.remove_prefix(digits_end - line.begin());
  if (address == 0 || line.size() < 4) return;
  std::string_view name = line.substr(3);
  name = WithoutCloneSuffix(name.substr(0, name.find('\t')));
  const bool is_function =
      std::string_view("tTwW").find(line[1]) != std::string_view::npos && !EndsKernelText(name);
  symbols_.push_back({address, static_cast<uint32_t>(name.data() - text_.data()),
                      static_cast<uint32_t>(is_function ? name.size() : 0)});
}

std::string_view KernelSymbols::Find(uint64_t address) const {
  const Symbol* symbol = LastRangeFrom(symbols_, address);
  if (!symbol || address - symbol->start >= kMaxKernelFunctionBytes) return {};
  return std::string_view(text_).substr(symbol->name_offset, symbol->name_size);
}

}  // namespace profd
