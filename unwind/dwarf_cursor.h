#pragma once

#include <dwarf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace profd {

// Reads the encodings of .eh_frame in place. Reads past the end give zero.
class DwarfCursor {
 public:
  DwarfCursor() = default;
  explicit DwarfCursor(uintptr_t position, uintptr_t end = UINTPTR_MAX)
      : position_(position), end_(std::max(position, end)) {}

  uintptr_t position() const { return position_; }
  bool done() const { return position_ == end_; }
  void Skip(uint64_t bytes) { position_ += std::min(bytes, end_ - position_); }
  // Returns a cursor over the next `bytes` bytes, and advances this one past them.
  DwarfCursor Take(uint64_t bytes) {
    const uintptr_t start = position_;
    Skip(bytes);
    return DwarfCursor(start, position_);
  }

  template <typename T>
  T Fixed() {
    T value{};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): DWARF's pointers are relative to the position.
    const auto* bytes = reinterpret_cast<const void*>(position_);
    if (end_ - position_ >= sizeof(T)) std::memcpy(&value, bytes, sizeof(T));
    Skip(sizeof(T));
    return value;
  }
  uint8_t Byte() { return Fixed<uint8_t>(); }
  uint64_t Unsigned() { return Leb128(false); }
  int64_t Signed() { return static_cast<int64_t>(Leb128(true)); }

  uint64_t Pointer(uint8_t encoding) {
    const uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? position_ : 0;
    switch (encoding & 0x0f) {
      case DW_EH_PE_uleb128:
        return base + Unsigned();
      case DW_EH_PE_sleb128:
        return base + Signed();
      case DW_EH_PE_udata2:
        return base + Fixed<uint16_t>();
      case DW_EH_PE_sdata2:
        return base + Fixed<int16_t>();
      case DW_EH_PE_udata4:
        return base + Fixed<uint32_t>();
      case DW_EH_PE_sdata4:
        return base + Fixed<int32_t>();
      default:
        return base + Fixed<uint64_t>();
    }
  }

 private:
  uint64_t Leb128(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      if (is_signed && (byte & 0x40) != 0 && shift + 7 < 64) value |= ~uint64_t{0} << (shift + 7);
      break;
    }
    return value;
  }

  uintptr_t position_ = 0;
  uintptr_t end_ = 0;
};

}  // namespace profd
