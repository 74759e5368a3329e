#include "daemon/model/stacks/script_codes.h"

#include <bit>
#include <cstring>
#include <filesystem>
#include <utility>

#include "profile/profile.h"

namespace profd {
namespace {

constexpr size_t kMaxGenerationBytes = size_t{16} << 20;
constexpr size_t kBytesPerDescription = 256;
constexpr size_t kBytesPerLine = 16;

// The characters are code points of one, two or four bytes.
std::string Utf8Of(std::string_view bytes, size_t character_bytes) {
  std::u32string text;
  for (; bytes.size() >= character_bytes; bytes.remove_prefix(character_bytes)) {
    char32_t point = 0;
    std::memcpy(&point, bytes.data(), character_bytes);
    const bool is_character = point < 0xd800 || (point > 0xdfff && point <= 0x10ffff);
    text += is_character ? point : U'\ufffd';
  }
  return std::filesystem::path(text).string();
}

}  // namespace

void ScriptCodes::BeginGeneration() {
  previous_ = std::exchange(current_, {});
  current_bytes_ = 0;
  ++generation_;
}

ScriptCodes::Described* ScriptCodes::Find(uint64_t key) {
  if (const auto found = current_.find(key); found != current_.end()) return &found->second;
  auto older = previous_.extract(key);
  if (!older) return nullptr;
  current_bytes_ += kBytesPerDescription + kBytesPerLine * older.mapped().lines.size();
  for (const Described::Field& field : older.mapped().fields) current_bytes_ += field.bytes.size();
  return &current_.insert(std::move(older)).position->second;
}

void ScriptCodes::Add(const script_part& part) {
  const size_t limit = part.field == SCRIPT_LINES ? SCRIPT_MAX_LINES_BYTES : SCRIPT_MAX_NAME_BYTES;
  if (part.field >= SCRIPT_FIELDS || part.bytes > SCRIPT_PART_BYTES || part.field_bytes > limit ||
      uint64_t{part.offset} + part.bytes > part.field_bytes ||
      !std::has_single_bit(part.character_bytes) || part.character_bytes > sizeof(char32_t)) {
    return;
  }
  if (current_bytes_ > kMaxGenerationBytes) BeginGeneration();
  Described* code = Find(part.key);
  if (code == nullptr) {
    code = &current_[part.key];
    current_bytes_ += kBytesPerDescription;
  }
  const std::string_view data(reinterpret_cast<const char*>(part.data), part.bytes);
  Described::Field& field = code->fields.at(part.field);
  // Two threads may describe a code at once. If they differ, two codes have had the same key.
  if (part.offset < field.bytes.size() &&
      field.bytes.compare(part.offset, data.size(), data) != 0) {
    *code = {};
  }
  if (part.offset != field.bytes.size()) return;
  field.bytes += data;
  field.whole_bytes = part.field_bytes;
  field.character_bytes = part.character_bytes;
  code->first_line = part.first_line <= INT32_MAX ? part.first_line : 0;
  code->lines.clear();
  current_bytes_ += data.size();
}

Frame ScriptCodes::Locate(uint64_t word, const Interpreter& interpreter, count_kind kind) {
  Described* code = Find(word >> SCRIPT_POSITION_BITS & SCRIPT_KEY_MASK);
  const auto is_whole = [&](script_field field) {
    return code->fields.at(field).bytes.size() == code->fields.at(field).whole_bytes;
  };
  if (code == nullptr || !is_whole(SCRIPT_NAME) || !is_whole(SCRIPT_FILE)) {
    const Code unknown{.function = {interpreter.object(), std::string(kUnknownFrame)}};
    return {0, store_.AddCode(unknown, kind), FrameKind::kScript};
  }
  if (!code->id) {
    const auto text = [&](script_field field) {
      return Utf8Of(code->fields.at(field).bytes, code->fields.at(field).character_bytes);
    };
    const Code named{.path = text(SCRIPT_FILE),
                     .function = {interpreter.object(), text(SCRIPT_NAME), code->first_line}};
    const bool has_room = store_.allowance(kind).AffordableDetail() < StackDetail::kNone;
    code->id = has_room ? store_.AddCode(named, kind) : store_.FindCode(named);
    if (!code->id) return Frame::Of(Marker::kOmitted);
  }
  const auto [line, is_new] = code->lines.try_emplace(word & SCRIPT_UNKNOWN_POSITION);
  if (is_new) {
    const Described::Field& table = code->fields[SCRIPT_LINES];
    // A table of Python 3.9's does not show where it was cut.
    const bool is_usable = is_whole(SCRIPT_LINES) && table.whole_bytes < SCRIPT_MAX_LINES_BYTES;
    line->second = is_usable ? interpreter.LineAt(table.bytes, code->first_line, line->first) : 0;
    current_bytes_ += kBytesPerLine;
  }
  return {line->second, *code->id, FrameKind::kScript};
}

}  // namespace profd
