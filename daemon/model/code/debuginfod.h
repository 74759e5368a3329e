#pragma once

#include <future>
#include <map>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "daemon/base/job_pool.h"
#include "daemon/model/caveat.h"
#include "daemon/model/code/code_file.h"

namespace profd {

// Fetches missing debug files from a debuginfod server, in the background. libdebuginfod is not
// used because it takes its servers from the environment. Thread-safe.
class Debuginfod {
 public:
  Debuginfod() = default;
  Debuginfod(const Debuginfod&) = delete;
  Debuginfod& operator=(const Debuginfod&) = delete;
  ~Debuginfod() { stop_.request_stop(); }

  // With an empty URL, as at first, nothing is fetched.
  void Configure(std::string url, std::string cache_directory);

  // Supplies the files' missing debug files, if those arrive within a few seconds. Returns a caveat
  // for each failure.
  std::vector<Caveat> Complete(std::span<CodeFile* const> files);

 private:
  struct Download {
    std::string path;  // Absent when done, if the server has no such file.
    int64_t asked_at = 0;
    std::shared_future<void> done;
  };

  std::optional<Download> Request(const std::string& build_id);
  // Throws, and has the download throw for later reports too.
  void Refuse(Download download);
  void CompleteFile(CodeFile& file);

  std::mutex mutex_;
  std::string url_;
  std::string cache_directory_;
  std::map<std::string /*build ID*/, Download> downloads_;
  std::stop_source stop_;
  JobPool queue_{"profd-download", 1};
};

}  // namespace profd
