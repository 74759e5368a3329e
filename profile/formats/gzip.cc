#include "profile/formats/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <new>
#include <vector>

#include "common/error.h"
#include "profile/limits.h"

namespace profd {
namespace {

constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr int kDefaultMemoryLevel = 8;

using StreamCloser = std::unique_ptr<z_stream, int (*)(z_stream*)>;

void CheckGzipSize(size_t size) {
  if (size <= kMaxFileBytes) return;
  throw Error("the profile is over the limit of 1 GiB uncompressed: record a shorter one");
}

void SetZlibInput(z_stream& stream, std::string_view bytes, size_t& total) {
  CheckGzipSize(total += bytes.size());
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
}

void SetZlibOutput(z_stream& stream, std::vector<char>& buffer) {
  stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
  stream.avail_out = static_cast<uInt>(buffer.size());
}

[[noreturn]] void ThrowBadGzip(const std::string& fault, size_t place) {
  throw Error("the gzip data is " + fault + " at byte " + std::to_string(place) +
              ": copy or record the file again");
}

}  // namespace

bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

void Gzip(const ByteWriter& plain, const ByteSink& compressed) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, kDefaultMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const StreamCloser closer(&stream, deflateEnd);
  std::vector<char> buffer(kPieceBytes);
  size_t taken = 0;
  const auto compress = [&](std::string_view piece, int flush) {
    SetZlibInput(stream, piece, taken);
    do {
      SetZlibOutput(stream, buffer);
      if (deflate(&stream, flush) == Z_STREAM_ERROR) throw Error("cannot compress the profile");
      compressed({buffer.data(), buffer.size() - stream.avail_out});
    } while (stream.avail_out == 0);
  };
  plain([&](std::string_view piece) { compress(piece, Z_NO_FLUSH); });
  compress({}, Z_FINISH);
}

void Gunzip(const ByteWriter& compressed, const ByteSink& plain) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const StreamCloser closer(&stream, inflateEnd);
  std::vector<char> buffer(kPieceBytes);
  size_t taken = 0;
  size_t given = 0;
  int status = Z_OK;
  compressed([&](std::string_view piece) {
    SetZlibInput(stream, piece, taken);
    // A full buffer may mean that zlib holds more output.
    while (stream.avail_in != 0 || (status == Z_OK && stream.avail_out == 0)) {
      if (status == Z_STREAM_END) inflateReset(&stream);  // Another member follows.
      SetZlibOutput(stream, buffer);
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        ThrowBadGzip("damaged", taken - stream.avail_in);
      }
      const size_t produced = buffer.size() - stream.avail_out;
      CheckGzipSize(given += produced);
      plain({buffer.data(), produced});
    }
  });
  if (status != Z_STREAM_END) ThrowBadGzip("cut short", taken);
}

std::string Gzip(std::string_view bytes) {
  return CollectBytes([&](const ByteSink& out) { Gzip([&](auto& in) { in(bytes); }, out); });
}

std::string Gunzip(std::string_view bytes) {
  return CollectBytes([&](const ByteSink& out) { Gunzip([&](auto& in) { in(bytes); }, out); });
}

}  // namespace profd
