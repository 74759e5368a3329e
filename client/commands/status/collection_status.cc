#include "client/commands/status/collection_status.h"

#include <fmt/format.h>

#include "client/report/quantities.h"
#include "fleet/selection.h"
#include "profile/text.h"

namespace profd {
namespace {

std::string StatusLine(const std::string& title, const std::string& text) {
  return text.empty() ? "" : fmt::format("{:<15}{}\n", title, Printable(text));
}

std::string IfAny(uint64_t count, const char* what) {
  return count == 0 ? "" : fmt::format(", {} {}", count, what);
}

std::string ScheduleLines(const ScheduleStatus& it) {
  const std::string last = it.last_start_ns == 0 ? "not run yet"
                                                 : (it.running ? "running since " : "last ") +
                                                       ShowMoment(it.last_start_ns);
  return StatusLine("schedule", it.name + ": " + last + ", next " + ShowMoment(it.next_start_ns)) +
         StatusLine("", std::to_string(it.stored) + " stored" + IfAny(it.empty, "with no samples") +
                            IfAny(it.failed, "failed") + IfAny(it.skipped, "skipped")) +
         StatusLine("  error", it.error);
}

std::string ShippingLines(const ShippingStatus& it) {
  return StatusLine(it.name, fmt::format("{}: backlog {} ({}), {} shipped{}", it.url, it.backlog,
                                         ShowBytes(it.backlog_bytes), it.shipped,
                                         IfAny(it.dropped, "dropped"))) +
         StatusLine("  error", it.error);
}

}  // namespace

std::string CollectionLines(const CollectionStatus& status) {
  std::string text = StatusLine("reload refused", status.config_error);
  for (const ScheduleStatus& schedule : status.schedules) text += ScheduleLines(schedule);
  if (status.profiles > 0 || !status.schedules.empty()) {
    text += StatusLine("store",
                       ShowCounted(status.profiles, "profile") + ", " + ShowBytes(status.bytes));
  }
  text += StatusLine("store error", status.store_error);
  for (const ShippingStatus& shipping : status.shipping) text += ShippingLines(shipping);
  return text;
}

}  // namespace profd
