#include "daemon/model/code/debuginfod.h"

#include <fcntl.h>

#include <filesystem>

#include "common/clock.h"
#include "common/error.h"
#include "fleet/libcurl.h"
#include "profile/warning_codes.h"

namespace profd {
namespace {

// Reports wait for a file only until this long after it was first asked for.
constexpr int64_t kDownloadPatience = 10 * kSecond;
constexpr int64_t kAskAgainAfter = 600 * kSecond;
constexpr curl_off_t kMaxDebugFileBytes = curl_off_t{2} << 30;
constexpr uintmax_t kMaxDebugCacheBytes = uintmax_t{2} << 30;
constexpr long kStalledSeconds = 60;

// The ID comes from an untrusted file, and is used in a path and a URL.
bool IsBuildId(const std::string& text) {
  return !text.empty() && text.size() <= 128 &&
         text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

int ShouldGiveUp(void* stop, curl_off_t expected, curl_off_t received, curl_off_t /*to_send*/,
                 curl_off_t /*sent*/) {
  return static_cast<std::stop_token*>(stop)->stop_requested() ||
         std::max(expected, received) > kMaxDebugFileBytes;
}

// Returns the HTTP status.
long FetchInto(FILE* file, const std::string& url, std::stop_token stop) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(LIBCURL(curl_easy_init)(),
                                                    LIBCURL(curl_easy_cleanup));
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_URL, url.c_str());
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_USERAGENT, "profd/" PROFD_VERSION);
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_NOSIGNAL, 1L);
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_CONNECTTIMEOUT, kStalledSeconds);
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1024L);
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_LOW_SPEED_TIME, kStalledSeconds);
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_NOPROGRESS, 0L);
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_XFERINFOFUNCTION, ShouldGiveUp);
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_XFERINFODATA, &stop);
  LIBCURL(curl_easy_setopt)(curl.get(), CURLOPT_WRITEDATA, file);
  const CURLcode result = LIBCURL(curl_easy_perform)(curl.get());
  if (result == CURLE_ABORTED_BY_CALLBACK) throw Error("the file is over 2 GiB long");
  if (result != CURLE_OK) throw Error(LIBCURL(curl_easy_strerror)(result));
  long status = 0;
  LIBCURL(curl_easy_getinfo)(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  return status;
}

// The newest files stay.
void TrimDebugCache(const std::filesystem::path& directory) {
  std::multimap<std::filesystem::file_time_type, std::filesystem::path, std::greater<>> files;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    files.emplace(entry.last_write_time(), entry.path());
  }
  uintmax_t bytes = 0;
  for (const auto& [time, path] : files) {
    bytes += std::filesystem::file_size(path);
    if (bytes > kMaxDebugCacheBytes) std::filesystem::remove(path);
  }
}

void FetchDebugFile(const std::string& url, const std::filesystem::path& path,
                    const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error("profd is stopping");
  if (std::filesystem::exists(path)) return;
  std::filesystem::create_directories(path.parent_path());
  const std::filesystem::path partial = path.parent_path() / "partial";
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(partial.c_str(), "we"), fclose);
  if (!file) ThrowErrno("cannot write " + partial.string());
  const long status = FetchInto(file.get(), url, stop);
  if (status == 404) return;
  if (status != 200) throw Error("the server answered with HTTP " + std::to_string(status));
  if (fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0) {
    ThrowErrno("cannot write " + partial.string());
  }
  std::filesystem::rename(partial, path);
  TrimDebugCache(path.parent_path());
}

}  // namespace

void Debuginfod::Configure(std::string url, std::string cache_directory) {
  const std::lock_guard lock(mutex_);
  url_ = std::move(url);
  if (url_.ends_with('/')) url_.pop_back();
  cache_directory_ = std::move(cache_directory);
  downloads_.clear();
}

std::optional<Debuginfod::Download> Debuginfod::Request(const std::string& build_id) {
  const std::lock_guard lock(mutex_);
  if (url_.empty() || !IsBuildId(build_id)) return std::nullopt;
  std::erase_if(downloads_, [](const auto& entry) {
    return Now() - entry.second.asked_at > kAskAgainAfter &&
           entry.second.done.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (const auto known = downloads_.find(build_id); known != downloads_.end()) return known->second;

  const std::string path = cache_directory_ + "/" + build_id;
  const auto fetch = std::make_shared<std::packaged_task<void()>>(
      [url = url_ + "/buildid/" + build_id + "/debuginfo", path, stop = stop_.get_token()] {
        FetchDebugFile(url, path, stop);
      });
  downloads_[build_id] = {path, Now(), fetch->get_future()};
  queue_.Post([fetch] { (*fetch)(); });
  return downloads_[build_id];
}

void Debuginfod::Refuse(Download download) {
  unlink(download.path.c_str());
  download.done = std::async(std::launch::deferred,
                             [] { throw Error("the server sent a file with another build ID"); });
  download.done.wait();
  const std::lock_guard lock(mutex_);
  downloads_[std::filesystem::path(download.path).filename()] = download;
  download.done.get();
}

// A debug file may in turn lack the file that dwz has moved its shared parts to.
void Debuginfod::CompleteFile(CodeFile& file) {
  for (int depth = 0; depth < 2; depth++) {
    const std::optional<Download> download = Request(file.MissingDebugFile());
    if (!download) return;
    if (access(download->path.c_str(), F_OK) != 0) {
      const std::chrono::nanoseconds left(download->asked_at + kDownloadPatience - Now());
      if (download->done.wait_for(left) != std::future_status::ready) {
        throw Error("the server is slow, and later recordings will have them");
      }
      download->done.get();
    }
    UniqueFd fetched(open(download->path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!fetched) return;
    if (!file.SupplyDebugFile(std::move(fetched))) Refuse(*download);
  }
}

std::vector<Caveat> Debuginfod::Complete(std::span<CodeFile* const> files) {
  if (const std::lock_guard lock(mutex_); url_.empty()) return {};
  // Start all the downloads first, so that their time limits overlap.
  for (CodeFile* file : files) Request(file->MissingDebugFile());
  std::vector<Caveat> caveats;
  for (CodeFile* file : files) {
    try {
      CompleteFile(*file);
    } catch (const std::runtime_error& error) {
      caveats.push_back(
          {.code = warning_code::kDebuginfodFailed,
           .text = std::string("names from debuginfod are missing: ") + error.what()});
    }
  }
  return caveats;
}

}  // namespace profd
