#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/collection/schedule_runner.h"
#include "daemon/collection/shipper.h"
#include "daemon/collection/store.h"

namespace profd {

// Runs the config's schedules, stores their profiles, and ships those from the store.
class Collector {
 public:
  // Returns an encoded profile, as Profiler::RecordFor does.
  using Recorder = std::function<std::string(const Scope&, const RecordOptions&,
                                             std::chrono::nanoseconds, const std::stop_token&)>;

  Collector(const std::string& state_dir, Recorder record);
  ~Collector();

  // Schedules and shippers whose settings are unchanged keep running. Call this and the next method
  // from one thread only.
  void Configure(const Config& config);
  void NoteBadReload(const std::string& error);

  CollectionStatus Status() const;
  // Lists the next few stored profiles in the reply, and returns their bytes concatenated.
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
  mutable std::mutex mutex_;  // Guards the members below. No thread is joined while it is held.
  std::string config_error_;
  std::map<std::string, Outlet> outlets_;
  std::list<ScheduleRunner> runners_;
  std::jthread janitor_;
};

}  // namespace profd
