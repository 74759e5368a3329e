#include "symbolizer/dwarf/decompress.h"

#include <absl/cleanup/cleanup.h>
#include <elf.h>
#include <endian.h>
#include <fmt/format.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>

#include "common/error.h"

namespace profd {
namespace {

constexpr uint32_t kCompressedByZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks.

// Real debug information shrinks to about a fifth. Far more than that is a decompression bomb.
uint64_t PlausibleSize(Bytes compressed, uint64_t limit) {
  constexpr uint64_t kAlwaysPlausible = uint64_t{64} << 20;
  constexpr uint64_t kMaxRatio = 200;
  return std::min(limit, std::max(kAlwaysPlausible, compressed.size() * kMaxRatio));
}

std::vector<uint8_t> RoomFor(const char* form, Bytes compressed, uint64_t size, uint64_t limit) {
  const uint64_t most = PlausibleSize(compressed, limit);
  if (size > most) {
    throw Error(fmt::format("its {} data would expand to over {} MiB", form, most >> 20));
  }
  return std::vector<uint8_t>(size);
}

// Every report inflates libc's debug information, and libdeflate is over twice as fast as zlib.
std::vector<uint8_t> DecompressZlib(Bytes stream, uint64_t size, uint64_t limit) {
  std::vector<uint8_t> plain = RoomFor("zlib", stream, size, limit);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decoder(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decoder) throw std::bad_alloc();
  if (libdeflate_zlib_decompress(decoder.get(), stream.data(), stream.size(), plain.data(), size,
                                 nullptr) != LIBDEFLATE_SUCCESS) {
    throw Error("its zlib data is damaged");
  }
  return plain;
}

std::vector<uint8_t> DecompressZstd(Bytes stream, uint64_t size, uint64_t limit) {
  std::vector<uint8_t> plain = RoomFor("zstd", stream, size, limit);
  if (ZSTD_decompress(plain.data(), size, stream.data(), stream.size()) != size) {
    throw Error("its zstd data is damaged");
  }
  return plain;
}

}  // namespace

std::vector<uint8_t> DecompressElfSection(Bytes section, uint64_t limit) {
  Elf64_Chdr header;
  if (section.size() < sizeof header) throw Error("its compression header is cut short");
  std::memcpy(&header, section.data(), sizeof header);
  const Bytes stream = section.subspan(sizeof header);
  if (header.ch_type == ELFCOMPRESS_ZLIB) return DecompressZlib(stream, header.ch_size, limit);
  if (header.ch_type == kCompressedByZstd) return DecompressZstd(stream, header.ch_size, limit);
  throw Error(fmt::format("its compression, type {}, is neither zlib nor zstd", header.ch_type));
}

std::vector<uint8_t> DecompressGnuSection(Bytes section, uint64_t limit) {
  constexpr std::string_view kMagic = "ZLIB";
  uint64_t size = 0;
  if (section.size() < kMagic.size() + sizeof size ||
      !std::ranges::equal(section.first(kMagic.size()), kMagic)) {
    throw Error("it lacks its ZLIB header");
  }
  std::memcpy(&size, &section[kMagic.size()], sizeof size);
  return DecompressZlib(section.subspan(kMagic.size() + sizeof size), be64toh(size), limit);
}

std::vector<uint8_t> DecompressXz(Bytes stream, uint64_t limit) {
  constexpr uint64_t kMaxDecoderBytes = uint64_t{256} << 20;  // xz -9 needs 65 MiB.
  const uint64_t most = PlausibleSize(stream, limit);
  lzma_stream decoder = LZMA_STREAM_INIT;
  const absl::Cleanup end = [&decoder] { lzma_end(&decoder); };
  lzma_ret status = lzma_stream_decoder(&decoder, kMaxDecoderBytes, 0);
  decoder.next_in = stream.data();
  decoder.avail_in = stream.size();
  std::vector<uint8_t> plain;
  while (status == LZMA_OK) {
    if (decoder.total_out == most) {
      throw Error(fmt::format("its xz data would expand to over {} MiB", most >> 20));
    }
    plain.resize(std::min(most, 2 * decoder.total_out + 4 * stream.size() + 1));
    decoder.next_out = plain.data() + decoder.total_out;
    decoder.avail_out = plain.size() - decoder.total_out;
    status = lzma_code(&decoder, LZMA_FINISH);
  }
  if (status != LZMA_STREAM_END) throw Error("its xz data is damaged");
  plain.resize(decoder.total_out);
  return plain;
}

}  // namespace profd
