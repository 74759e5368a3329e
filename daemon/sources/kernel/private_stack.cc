#include "daemon/sources/kernel/private_stack.h"

#include <bpf/bpf.h>

#include <string>

namespace profd {

// Such a function's prologue adds the CPU's offset to the stack's address: `add %gs:OFFSET,%r9`.
// No BPF register lives in r9, so nothing else compiles to that.
bool UsesPrivateStack(std::string_view jited_code) {
  constexpr std::string_view kAbsolute = "\x65\x4c\x03\x0c\x25";
  constexpr std::string_view kRipRelative = "\x65\x4c\x03\x0d";
  return jited_code.find(kAbsolute) != std::string_view::npos ||
         jited_code.find(kRipRelative) != std::string_view::npos;
}

std::optional<bool> HasPrivateStack(int program) {
  bpf_prog_info info{};
  uint32_t size = sizeof(info);
  if (bpf_obj_get_info_by_fd(program, &info, &size) != 0) return std::nullopt;
  // It is interpreted.
  if (info.jited_prog_len == 0) return false;

  std::string code(info.jited_prog_len, '\0');
  info = {.jited_prog_len = info.jited_prog_len,
          .jited_prog_insns = reinterpret_cast<uintptr_t>(code.data())};
  if (bpf_obj_get_info_by_fd(program, &info, &size) != 0 || info.jited_prog_insns == 0) {
    return std::nullopt;
  }
  return UsesPrivateStack(code);
}

}  // namespace profd
