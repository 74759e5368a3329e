#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/collection/schedule_runner.h"
#include "daemon/collection/shipper.h"
#include "daemon/collection/store.h"

namespace profd {

// Does what the config asks: runs its schedules into the store, and ships from there.
class Collector {
 public:
  // Returns an encoded profile, as Profiler::RecordFor does.
  using Recorder = std::function<std::string(const Scope&, const RecordOptions&,
                                             std::chrono::nanoseconds, const std::stop_token&)>;

  Collector(const std::string& state_dir, Recorder record);
  ~Collector();

  // What has not changed goes on undisturbed. This and the next are for one thread only.
  void Configure(const Config& config);
  void NoteBadReload(const std::string& error);

  CollectionStatus Status() const;
  // The next few stored profiles: fills in the reply, and returns their bytes, end to end.
  std::string ReadStored(const StoreRange& range, Reply& reply) const;

 private:
  struct Outlet {
    Destination destination;
    std::unique_ptr<Shipper> shipper;
  };

  void SetSchedules(const std::vector<Schedule>& schedules);
  void SetOutlet(const std::string& name, const std::optional<Destination>& destination);
  bool Collect(const Schedule& schedule, std::chrono::nanoseconds duration,
               const std::stop_token& stop);
  void Trim();

  Store store_;
  const Recorder record_;
  mutable std::mutex mutex_;  // For all below. No thread is joined under it.
  std::string config_error_;
  std::map<std::string, Outlet> outlets_;
  std::list<ScheduleRunner> runners_;
  std::jthread janitor_;
};

}  // namespace profd
