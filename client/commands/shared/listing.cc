#include "client/commands/shared/listing.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/clock.h"

namespace profd {

std::string ReplyFieldAsJson(const Reply& reply, const char* field) {
  return nlohmann::json::parse(Encode(reply)).at(field).dump(2, ' ', /*ensure_ascii=*/true) + "\n";
}

std::string ClockTime(int64_t nanoseconds) {
  const int64_t seconds = nanoseconds / kSecond;
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace profd
