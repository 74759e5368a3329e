#pragma once

#include <string>
#include <vector>

#include "fleet/http.h"
#include "fleet/sink.h"

namespace profd {

// Returns the bodies of the push requests for a profile. There is one series for each label set and
// profile type, split into pieces that fit Pyroscope's default limits.
std::vector<std::string> PyroscopeRequests(const Shipment& shipment);

class PyroscopeSink : public Sink {
 public:
  PyroscopeSink(HttpClient http, std::string tenant)
      : http_(std::move(http)), tenant_(std::move(tenant)) {}

  size_t batch_size() const override { return 1; }
  void Send(std::span<const Shipment> batch) override;

 private:
  void Push(const std::string& body);

  HttpClient http_;
  std::string tenant_;
  // These let a retry resume at the request that failed.
  uint64_t current_id_ = 0;
  size_t requests_done_ = 0;
};

}  // namespace profd
