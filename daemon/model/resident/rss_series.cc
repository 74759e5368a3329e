#include "daemon/model/resident/rss_series.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace profd {
namespace {

constexpr size_t kMaxRssReadings = 128;

void AddToStep(std::vector<RssReading>& readings, const RssReading& reading, uint64_t step_ms) {
  if (readings.empty() || readings.back().time_ms / step_ms < reading.time_ms / step_ms) {
    readings.push_back(reading);
  } else if (reading.bytes > readings.back().bytes) {
    readings.back() = reading;
  }
}

}  // namespace

void RssSeries::Add(const RssReading& reading) {
  if (reading.time_ms < history_.last.time_ms || !history_.is_live) return;
  std::vector<RssReading>& readings = history_.readings;
  if (readings.empty()) history_.first = reading;
  if (reading.bytes > history_.highest.bytes) history_.highest = reading;
  history_.last = reading;
  NotePeak(reading.bytes);
  AddToStep(readings, reading, step_ms_);
  while (readings.size() > kMaxRssReadings) {
    step_ms_ *= 2;
    for (const RssReading& kept : std::exchange(readings, {})) AddToStep(readings, kept, step_ms_);
  }
}

void RssSeries::NotePeak(uint64_t bytes) {
  history_.peak_bytes = std::max(history_.peak_bytes, bytes);
}

std::optional<RssHistory> RssSeries::Read() const {
  if (history_.peak_bytes == 0) return std::nullopt;
  RssHistory copy = history_;
  if (!copy.readings.empty() && copy.readings.back().time_ms < copy.last.time_ms)
    copy.readings.push_back(copy.last);
  return copy;
}

}  // namespace profd
