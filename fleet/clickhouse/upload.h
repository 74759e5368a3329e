#pragma once

#include "fleet/clickhouse/connection.h"
#include "fleet/sink.h"

namespace profd {

// Sending a profile twice is harmless, because its rows replace their first copies.
class ClickHouseSink : public Sink {
 public:
  explicit ClickHouseSink(HttpClient http) : server_(std::move(http)) {}

  size_t batch_size() const override { return 16; }
  void Send(std::span<const Shipment> batch) override;

 private:
  ClickHouse server_;
};

}  // namespace profd
