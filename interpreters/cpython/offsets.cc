#include "interpreters/cpython/offsets.h"

#include <array>
#include <cstring>

namespace profd::cpython {
namespace {

// Each version is given by what it changed.
cpython_layout OffsetsWithLock(uint32_t minor) {
  cpython_layout at{.first_interpreter = 32,
                    .minor = static_cast<uint16_t>(minor),
                    .object_header = 16,
                    .interpreter_next = 0,
                    .interpreter_threads = 8,
                    .thread_id = 176,
                    .thread_frame = 24,
                    .frame_previous = 24,
                    .frame_code = 32,
                    .frame_instruction = 104,
                    .code_first_line = 40,
                    .code_fields = {112, 104, 120},
                    .text_kind_shift = 2,
                    .text_ascii_data = 48,
                    .text_wide_data = 72};
  if (minor >= 10) {
    at.thread_cframe = 48;
    at.cframe_previous = 8;
    at.frame_instruction = 96;
  }
  if (minor >= 11) {
    at.first_interpreter = 40;
    at.interpreter_threads = 16;
    at.thread_id = 152;
    at.thread_frame = 0;
    at.thread_cframe = 56;
    at.cframe_frame = 8;
    at.cframe_previous = 16;
    at.frame_previous = 48;
    at.frame_instruction = 56;
    at.code_instructions = 184;
    at.code_first_line = 72;
    at.code_fields[SCRIPT_NAME] = 128;  // The qualified one, which earlier versions lack.
    at.code_fields[SCRIPT_FILE] = 112;
    at.code_fields[SCRIPT_LINES] = 136;
  }
  if (minor >= 12) {
    at.interpreter_threads = 72;
    at.thread_id = 136;
    at.thread_status = 24;
    at.cframe_frame = 0;
    at.cframe_previous = 8;
    at.frame_previous = 8;
    at.frame_code = 0;
    at.frame_owner = 70;
    at.code_instructions = 192;
    at.code_version = 92;
    at.code_first_line = 68;
    at.text_ascii_data = 40;
    at.text_wide_data = 56;
  }
  if (minor >= 13) {
    at.thread_id = 152;
    at.thread_status = 32;
    at.thread_frame = 72;
    at.thread_cframe = 0;
    at.code_instructions = 200;
  }
  if (minor >= 14) {
    at.frame_owner = 74;
    at.code_instructions = 208;
  }
  return at;
}

void DropLock(cpython_layout& at) {
  constexpr uint16_t kLongerHeader = 16;
  for (uint16_t* offset :
       {&at.object_header, &at.code_instructions, &at.code_version, &at.code_first_line,
        &at.code_fields[SCRIPT_NAME], &at.code_fields[SCRIPT_FILE], &at.code_fields[SCRIPT_LINES],
        &at.text_ascii_data, &at.text_wide_data}) {
    *offset += kLongerHeader;
  }
  if (at.minor < 14) return;
  at.frame_copy = 72;
  at.frame_owner = 78;
  at.code_copies = 224;
  at.code_instructions = 232;
  at.text_kind_shift = 8;
}

// From 3.13, _PyRuntime begins with a table of offsets. These few depend on how Python was built.
bool ReadOwnTable(cpython_layout& at, std::string_view runtime) {
  enum { kInterpretersHead = 5, kInterpreterNext = 8, kThreadsHead = 9, kWords };
  std::array<uint64_t, kWords> words{};
  if (!runtime.starts_with("xdebugpy") || runtime.size() < sizeof(words)) return false;
  std::memcpy(words.data(), runtime.data(), sizeof(words));
  at.first_interpreter = words[kInterpretersHead];
  at.interpreter_next = words[kInterpreterNext];
  at.interpreter_threads = words[kThreadsHead];
  return true;
}

}  // namespace

std::optional<cpython_layout> OffsetsOf(uint32_t minor, bool is_free_threaded,
                                        std::string_view runtime) {
  if (minor < 9 || minor > 14) return std::nullopt;
  cpython_layout at = OffsetsWithLock(minor);
  if (is_free_threaded) DropLock(at);
  if (minor >= 13 && !ReadOwnTable(at, runtime)) return std::nullopt;
  return at;
}

}  // namespace profd::cpython
