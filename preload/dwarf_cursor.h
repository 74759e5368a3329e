#pragma once

#include <dwarf.h>

#include <cstdint>
#include <cstring>

#include "preload/system.h"

namespace profd::preload {

// Reads the encodings of .eh_frame in place. The data is trusted as the C++ runtime trusts it.
class DwarfCursor {
 public:
  explicit DwarfCursor(uintptr_t position) : position_(position) {}

  uintptr_t position() const { return position_; }
  void Skip(uint64_t bytes) { position_ += bytes; }

  template <typename T>
  T Fixed() {
    T value;
    std::memcpy(&value, PointerTo<const void>(position_), sizeof(T));
    position_ += sizeof(T);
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

  uintptr_t position_;
};

}  // namespace profd::preload
