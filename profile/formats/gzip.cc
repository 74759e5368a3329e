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
constexpr size_t kGzipChunk = size_t{256} * 1024;

using StreamCloser = std::unique_ptr<z_stream, int (*)(z_stream*)>;

void CheckGzipSize(size_t size) {
  if (size <= kMaxFileBytes) return;
  throw Error("the profile is over the limit of 1 GiB uncompressed: record a shorter one");
}

z_stream StreamOver(std::string_view bytes) {
  CheckGzipSize(bytes.size());
  return {.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
          .avail_in = static_cast<uInt>(bytes.size())};
}

}  // namespace

bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string Gzip(std::string_view bytes) {
  z_stream stream = StreamOver(bytes);
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, kDefaultMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const StreamCloser closer(&stream, deflateEnd);
  std::string result(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(result.data());
  stream.avail_out = static_cast<uInt>(result.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw Error("cannot compress the profile");
  result.resize(stream.total_out);
  return result;
}

std::string Gunzip(std::string_view bytes) {
  z_stream stream = StreamOver(bytes);
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const StreamCloser closer(&stream, inflateEnd);
  std::string result;
  std::vector<char> chunk(kGzipChunk);
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = kGzipChunk;
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw Error("the gzip data is " +
                  std::string(status == Z_BUF_ERROR ? "cut short" : "damaged") + " at byte " +
                  std::to_string(bytes.size() - stream.avail_in) +
                  ": copy or record the file again");
    }
    const size_t produced = kGzipChunk - stream.avail_out;
    CheckGzipSize(result.size() + produced);
    result.append(chunk.data(), produced);
    if (status != Z_STREAM_END) continue;
    if (stream.avail_in == 0) return result;
    inflateReset(&stream);  // Another member follows.
  }
}

}  // namespace profd
