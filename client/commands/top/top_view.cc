#include "client/commands/top/top_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "client/report/table.h"
#include "client/report/views.h"
#include "profile/metrics.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr std::string_view kTopHelp =
    "Up, Down, k, j       select a row\n"
    "PgUp, PgDn, K, J     move by a page\n"
    "Home, End, g, G      go to the first or the last row\n"
    "Enter                show or hide the selected row's callers\n"
    "Escape               drop the selection\n"
    "f, o, t, P           a row for each function, object, thread, process\n"
    "i                    self or inclusive cost\n"
    "a                    rates over the last refreshes, or totals since the start\n"
    "space, q             pause, quit\n";

size_t CountLines(std::string_view text) { return std::ranges::count(text, '\n'); }

std::string TopLine(const std::string& text, Style style, const Terminal& terminal) {
  return Styled(CutEnd(Printable(text), terminal.width), style, terminal) + "\n";
}

std::string TopTotals(const TopContents& contents, const Terminal& terminal) {
  std::vector<std::string> facts;
  for (const TopColumn& column : contents.table.columns) {
    std::string& fact = facts.emplace_back(column.spec->top_title);
    if (column.scale.whole) {
      fact += " (shares only)";
      continue;
    }
    fact += " " + column.scale.Show(column.total);
    if (column.accuracy != Accuracy::kExact)
      fact += fmt::format(" ({})", AccuracyName(column.accuracy));
    if (column.spec->name == kCpu && contents.tracing_ns > 0) {
      facts.push_back("tracing " + column.scale.Show(contents.tracing_ns));
    }
    if (column.spec->name == kWall && contents.idle_ns > 0) {
      facts.push_back("idle " + column.scale.Show(contents.idle_ns));
    }
  }
  return WrapList(facts, terminal.width);
}

// A warning is shown whole or not at all, since its remedy comes last.
std::string TopWarnings(const std::vector<std::string>& warnings, const Terminal& terminal,
                        size_t room, std::string_view where_to_see) {
  std::string text;
  for (size_t i = 0; i < warnings.size(); ++i) {
    const std::string next = RenderWarning(warnings[i], terminal);
    if (CountLines(text + next) + (i + 1 < warnings.size() ? 1 : 0) > room) {
      const auto hidden = static_cast<int64_t>(warnings.size() - i);
      return text + TopLine(ShowCounted(hidden, i == 0 ? "warning" : "more warning") +
                                std::string(where_to_see),
                            Style::kYellow, terminal);
    }
    text += next;
  }
  return text;
}

std::string TopRows(const TopTable& table, std::span<const TopRow> shown, const TopRow* selected,
                    const std::string& title, const Terminal& terminal) {
  std::vector<TableRow> rows = {{.name = title}};
  for (size_t i = 0; i < table.columns.size(); ++i) {
    rows[0].figures.push_back((i == table.sorted ? "*" : "") +
                              std::string(table.columns[i].spec->top_title));
  }
  for (const TopRow& entry : shown) {
    // The mark shows the selection on a terminal without colour too.
    TableRow& row =
        rows.emplace_back(TableRow{.name = entry.name.name,
                                   .detail = std::string(BaseName(entry.name.object)),
                                   .prefix = &entry == selected ? "> " : "",
                                   .suffix = ScriptSuffix(entry.name.script),
                                   .style = &entry == selected ? Style::kSelected : Style::kPlain});
    for (size_t i = 0; i < table.columns.size(); ++i) {
      const TopColumn& column = table.columns[i];
      const int64_t value = entry.values[i];
      const std::string figure =
          column.spec->name == kCpu ? ShowShare(value, column.total) : column.scale.Show(value);
      row.figures.push_back(value > 0 ? figure : "-");
    }
  }
  return RenderTable(std::move(rows), terminal);
}

std::string TopHelp(const TopContents& contents, const Terminal& terminal, size_t height) {
  std::vector<std::string> sorts;
  for (const TopColumn& column : contents.table.columns) {
    sorts.push_back(fmt::format("{} by {}", column.spec->top_key, column.spec->top_title));
  }
  if (!sorts.empty()) sorts[0].insert(0, "sort: ");
  const std::string text = TopLine("Keys", Style::kBold, terminal) + std::string(kTopHelp) +
                           WrapList(sorts, terminal.width) + "\n";
  return text + TopWarnings(contents.warnings, terminal,
                            height - std::min(height, CountLines(text) + 1),
                            "; 'profctl report --limit 0' prints all");
}

std::string WithLastLine(std::string text, const std::string& last, const Terminal& terminal,
                         size_t height) {
  size_t end = 0;
  text.append(height, '\n');
  for (size_t lines = 1; lines < height; ++lines) end = text.find('\n', end) + 1;
  return text.substr(0, end) + Styled(CutEnd(last, terminal.width), Style::kDim, terminal);
}

}  // namespace

std::string TopView::Render(const TopContents& contents, const TopSettings& settings,
                            const Terminal& terminal, size_t height) {
  if (settings.shows_help) {
    return WithLastLine(TopHelp(contents, terminal, height), "any key returns  q quit", terminal,
                        height);
  }
  const TopTable& table = contents.table;
  std::string text = TopLine(contents.title, Style::kBold, terminal);
  text += TopLine(std::string(settings.query.inclusive ? "Inclusive" : "Self") + " cost " +
                      (settings.query.since_start ? "in all " : "by the second, over the last ") +
                      ShowTime(table.span_ns) + (settings.paused ? ", paused" : ""),
                  Style::kPlain, terminal);
  text += TopTotals(contents, terminal);
  for (const std::string& fact : contents.facts) text += TopLine(fact, Style::kPlain, terminal);
  text += TopWarnings(contents.warnings, terminal, height / 3, "; ? shows more") + "\n";

  // The titles and the last line take two.
  const size_t room = height - std::min(height, CountLines(text) + 2);
  const size_t caller_rows =
      contents.callers ? std::min(contents.callers->rows.size(), room / 3) : 0;
  page_ = std::max<size_t>(1, room - std::min(room, contents.callers ? caller_rows + 2 : 0));
  const auto selected = static_cast<size_t>(settings.selected);
  first_row_ = std::clamp(first_row_, selected + 1 - std::min(selected + 1, page_), selected);
  first_row_ = std::min(first_row_, table.rows.size() - std::min(table.rows.size(), page_));
  const std::span shown =
      std::span(table.rows).subspan(first_row_, std::min(page_, table.rows.size() - first_row_));
  const TopRow* chosen = settings.has_selection && !shown.empty() ? &table.rows[selected] : nullptr;
  text += TopRows(table, shown, chosen, "NAME", terminal);
  if (contents.callers) text += TopLine(contents.places, Style::kPlain, terminal);
  if (contents.callers && caller_rows == 0) {
    text += TopLine("It has no callers here.", Style::kDim, terminal);
  } else if (contents.callers) {
    const size_t all = contents.callers->rows.size();
    text += TopRows(
        *contents.callers, std::span(contents.callers->rows).first(caller_rows), nullptr,
        caller_rows < all ? fmt::format("CALLED BY ({} of {})", caller_rows, all) : "CALLED BY",
        terminal);
  }
  const std::string place = shown.size() == table.rows.size()
                                ? ""
                                : fmt::format("{}-{} of {}  ", first_row_ + 1,
                                              first_row_ + shown.size(), table.rows.size());
  return WithLastLine(std::move(text), place + "? help  Up Down select  Enter callers  q quit",
                      terminal, height);
}

}  // namespace profd
