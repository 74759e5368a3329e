#pragma once

#include <set>
#include <string_view>

#include "fleet/clickhouse/connection.h"
#include "fleet/sink.h"

namespace profd {

// Sending a profile twice is harmless, because its rows replace their first copies.
class ClickHouseSink : public Sink {
 public:
  explicit ClickHouseSink(HttpClient http) : server_(std::move(http)) {}

  size_t batch_size() const override { return 16; }
  void Send(std::span<const Shipment> batch) override;
  std::string Shortfall() const override;

 private:
  void NoteLeftOut(std::span<const Shipment> batch, uint32_t version);

  ClickHouse server_;
  std::set<std::string_view> left_out_;  // Recorded metrics that the server has no column for.
};

}  // namespace profd
