#pragma once

#include <string>
#include <vector>

#include "fleet/http.h"
#include "fleet/sink.h"

namespace profd {

// The bodies of the push requests for a profile: a series for each set of labels and each of CPU
// and memory, in pieces within Pyroscope's default limits.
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
  // A retry goes on from the request that failed.
  uint64_t current_id_ = 0;
  size_t requests_done_ = 0;
};

}  // namespace profd
