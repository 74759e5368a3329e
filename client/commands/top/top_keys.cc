#include "client/commands/top/top_keys.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "profile/metric_table.h"

namespace profd {
namespace {

constexpr char kEscape = '\033';
constexpr int64_t kPastEveryRow = int64_t{1} << 40;

// Takes one key from the front. A sequence gives the letter that does the same, or 0.
char TakeKey(std::string_view& typed) {
  constexpr auto kSequences = std::to_array<std::pair<std::string_view, char>>({
      {"A", 'k'},
      {"B", 'j'},
      {"5~", 'K'},
      {"6~", 'J'},
      {"H", 'g'},
      {"1~", 'g'},
      {"F", 'G'},
      {"4~", 'G'},
  });
  const char first = typed.front();
  typed.remove_prefix(1);
  if (first != kEscape || !(typed.starts_with('[') || typed.starts_with('O'))) return first;
  const size_t last = std::min(typed.find_first_not_of("0123456789;", 1), typed.size() - 1);
  const std::string_view name = typed.substr(1, last);
  typed.remove_prefix(last + 1);
  for (const auto& [sequence, key] : kSequences) {
    if (sequence == name) return key;
  }
  return 0;
}

std::optional<int64_t> RowsMovedBy(char key, size_t page) {
  if (key == 'j' || key == 'k') return key == 'j' ? 1 : -1;
  if (key == 'J' || key == 'K') return (key == 'J' ? 1 : -1) * static_cast<int64_t>(page);
  if (key == 'G' || key == 'g') return key == 'G' ? kPastEveryRow : -kPastEveryRow;
  return std::nullopt;
}

std::optional<RowKind> RowsChosenBy(char key) {
  if (key == 'f') return RowKind::kFunction;
  if (key == 'o') return RowKind::kObject;
  if (key == 't') return RowKind::kThread;
  if (key == 'P') return RowKind::kProcess;
  return std::nullopt;
}

bool ChangeQuery(char key, TopQuery& query) {
  for (const MetricSpec& spec : MetricTable()) {
    if (spec.top_title.empty() || spec.top_key != key) continue;
    query.metric = spec.name;
    return true;
  }
  if (key == 'i') query.inclusive = !query.inclusive;
  if (key == 'a') query.since_start = !query.since_start;
  query.rows.kind = RowsChosenBy(key).value_or(query.rows.kind);
  return key == 'i' || key == 'a' || RowsChosenBy(key);
}

void Deselect(TopSettings& settings) {
  settings.selected = 0;
  settings.has_selection = settings.shows_callers = false;
}

}  // namespace

bool PressKeys(std::string_view typed, size_t page, TopSettings& settings) {
  bool changed = false;
  while (!typed.empty()) {
    const char key = TakeKey(typed);
    if (std::exchange(settings.shows_help, false) && key != 'q') continue;
    if (const std::optional<int64_t> rows = RowsMovedBy(key, page)) {
      // The first press of an arrow only selects the top row.
      const bool moves = std::exchange(settings.has_selection, true) || std::abs(*rows) > 1;
      if (moves) settings.selected = std::max<int64_t>(0, settings.selected + *rows);
    }
    if (key == '\n' || key == '\r') {
      settings.has_selection = true;
      settings.shows_callers = !settings.shows_callers;
    }
    if (key == kEscape || RowsChosenBy(key)) Deselect(settings);
    if (key == '?') settings.shows_help = true;
    if (key == ' ') settings.paused = !settings.paused;
    if (key == 'q') settings.quit = true;
    changed |= ChangeQuery(key, settings.query);
  }
  return changed;
}

}  // namespace profd
