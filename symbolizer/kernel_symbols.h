#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace profd {

// The kernel's function names, from the text of /proc/kallsyms.
class KernelSymbols {
 public:
  explicit KernelSymbols(std::string kallsyms_text);

  // Empty if unknown, as every address is when the kernel hides them.
  std::string_view Find(uint64_t address) const;

 private:
  struct Symbol {
    uint64_t start = 0;
    uint32_t name_offset = 0;
    uint32_t name_size = 0;  // 0 for what is not a function, and only ends the one before.
  };

  void AddLine(std::string_view line);

  std::string text_;
  std::vector<Symbol> symbols_;
};

}  // namespace profd
