#include "preload/eh_frame.h"

#include <algorithm>
#include <array>
#include <span>

#include "preload/system.h"

namespace profd::preload {
namespace {

constexpr uint32_t kLongFormat = 0xffffffff;

// The address of the last entry that starts at or before `address`, or 0.
uintptr_t SearchIndex(uintptr_t index, uintptr_t address) {
  struct Row {
    int32_t function;
    int32_t entry;
  };
  DwarfCursor cursor(index);
  const auto [version, frame_encoding, count_encoding, row_encoding] =
      cursor.Fixed<std::array<uint8_t, 4>>();
  if (version != 1 || row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return 0;
  cursor.Pointer(frame_encoding);
  const uint64_t count = cursor.Pointer(count_encoding);
  const std::span rows(PointerTo<const Row>(cursor.position()), count);
  const auto next =
      std::ranges::upper_bound(rows, address, {}, [&](Row row) { return index + row.function; });
  return next == rows.begin() ? 0 : index + std::prev(next)->entry;
}

// Only entries with a "z" augmentation are understood, and compilers write no others.
bool ReadCommonEntry(uintptr_t address, FrameEntry& entry, uint8_t& pointer_encoding) {
  DwarfCursor cursor(address);
  const auto length = cursor.Fixed<uint32_t>();
  const uintptr_t end = cursor.position() + length;
  cursor.Skip(sizeof(uint32_t) + 1);
  const char* augmentation = PointerTo<const char>(cursor.position());
  if (length == kLongFormat || augmentation[0] != 'z') return false;
  cursor.Skip(std::strlen(augmentation) + 1);
  entry.code_alignment = cursor.Unsigned();
  entry.data_alignment = cursor.Signed();
  cursor.Unsigned();  // The return address's column.
  const uint64_t data_bytes = cursor.Unsigned();
  entry.common_program = DwarfCursor(cursor.position() + data_bytes, end);
  for (const char* letter = augmentation + 1; *letter != '\0'; ++letter) {
    if (*letter == 'R') pointer_encoding = cursor.Byte();
    if (*letter == 'P') cursor.Pointer(cursor.Byte());
    if (*letter == 'L') cursor.Byte();
    if (*letter == 'S') entry.is_signal_frame = true;
  }
  return true;
}

}  // namespace

std::optional<uintptr_t> FindFrameIndex(uintptr_t address) {
  const bool own = own_code.Contains(address);
  if (libc.find_object != nullptr && !own) {
    // It takes no lock, so it is safe after fork.
    FoundObject found{};
    if (libc.find_object(address, &found) != 0) return std::nullopt;
    return found.eh_frame_index;
  }
  const LoadedObject object = own ? OwnObject() : ObjectAt(address);
  return object ? std::optional(object.Segment(PT_GNU_EH_FRAME).begin) : std::nullopt;
}

std::optional<FrameEntry> FindFrameEntry(uintptr_t index, uintptr_t address) {
  const uintptr_t start = index == 0 ? 0 : SearchIndex(index, address);
  if (start == 0) return std::nullopt;

  FrameEntry entry;
  uint8_t pointer_encoding = 0;
  DwarfCursor cursor(start);
  const auto length = cursor.Fixed<uint32_t>();
  const uintptr_t body = cursor.position();
  if (length == kLongFormat ||
      !ReadCommonEntry(body - cursor.Fixed<uint32_t>(), entry, pointer_encoding)) {
    return std::nullopt;
  }
  entry.function = cursor.Pointer(pointer_encoding);
  if (address - entry.function >= cursor.Pointer(pointer_encoding & 0x0f)) {
    return std::nullopt;
  }
  cursor.Skip(cursor.Unsigned());
  entry.program = DwarfCursor(cursor.position(), body + length);
  return entry;
}

}  // namespace profd::preload
