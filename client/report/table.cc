#include "client/report/table.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "client/report/distinct_names.h"
#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr size_t kColumnGap = 2;
constexpr size_t kNarrowestName = 20;
constexpr size_t kNameWorthMoreThanDetail = 32;
constexpr size_t kWidestDetail = 24;

struct ColumnWidths {
  std::vector<size_t> figures;
  size_t name = 0;
  size_t detail = 0;
};

size_t Remaining(size_t width, size_t used) { return width - std::min(width, used); }

ColumnWidths MeasureColumns(const std::vector<TableRow>& rows, size_t width) {
  ColumnWidths widths{std::vector<size_t>(rows.front().figures.size())};
  bool any_detail = false;
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.figures.size(); ++i) {
      widths.figures[i] = std::max(widths.figures[i], TextWidth(row.figures[i]));
    }
    widths.name = std::max(widths.name, TextWidth(row.prefix + row.name + row.suffix));
    widths.detail = std::max(widths.detail, std::min(kWidestDetail, TextWidth(row.detail)));
    any_detail |= &row != rows.data() && !row.detail.empty();
  }
  for (const size_t figure : widths.figures) width = Remaining(width, figure + kColumnGap);
  const size_t beside_detail = Remaining(width, widths.detail + kColumnGap);
  if (!any_detail || beside_detail < std::min(widths.name, kNameWorthMoreThanDetail))
    widths.detail = 0;
  widths.name = std::min(widths.name, widths.detail > 0 ? beside_detail : width);
  return widths;
}

std::string FitName(const TableRow& row, const ColumnWidths& widths) {
  const size_t room =
      std::max(kNarrowestName, Remaining(widths.name, TextWidth(row.prefix + row.suffix)));
  return row.verbatim ? CutEnd(row.name, room) : ShortenName(row.name, room);
}

// Gives a suffix to rows that are different but would look the same.
void MarkLookAlikes(std::vector<TableRow>& rows, const ColumnWidths& widths) {
  const auto identity = [](const TableRow& row) { return row.name + " " + row.origin; };
  std::map<std::pair<std::string, std::string>, std::vector<TableRow*>> looks;
  for (TableRow& row : std::span(rows).subspan(1)) {
    if (row.figures.empty() || row.verbatim) continue;
    looks[{FitName(row, widths), widths.detail > 0 ? row.detail : ""}].push_back(&row);
  }
  for (const auto& [look, alike] : looks) {
    std::map<std::string, size_t> places;
    std::vector<std::string> names;
    for (const TableRow* row : alike) {
      if (places.try_emplace(identity(*row), names.size()).second) names.push_back(identity(*row));
    }
    if (names.size() < 2) continue;
    const std::vector<std::string> words = TellApart(names);
    for (TableRow* row : alike) row->suffix += " [" + words[places[identity(*row)]] + "]";
  }
}

std::string LayOutRow(const TableRow& row, const ColumnWidths& widths) {
  std::string line;
  for (size_t i = 0; i < widths.figures.size(); ++i) {
    const std::string figure = i < row.figures.size() ? row.figures[i] : "";
    line.append(widths.figures[i] - TextWidth(figure), ' ').append(figure).append(kColumnGap, ' ');
  }
  const std::string name = row.prefix + FitName(row, widths) + row.suffix;
  line += name;
  if (widths.detail > 0) {
    line.append(Remaining(widths.name, TextWidth(name)) + kColumnGap, ' ');
    line += ShortenName(row.detail, widths.detail);
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

}  // namespace

std::string Styled(std::string_view text, Style style, const Terminal& terminal) {
  constexpr std::array kCodes{"", "1", "2", "31", "32", "33", "7"};
  if (!terminal.color || style == Style::kPlain || text.empty()) return std::string(text);
  return std::string("\x1b[")
      .append(kCodes.at(static_cast<size_t>(style)))
      .append("m")
      .append(text)
      .append("\x1b[0m");
}

std::string RenderTable(std::vector<TableRow> rows, const Terminal& terminal) {
  rows.front().style = Style::kBold;
  for (TableRow& row : rows) {
    for (std::string& figure : row.figures) figure = Printable(figure);
    row.name = Printable(row.name);
    row.detail = Printable(row.detail);
    row.origin = Printable(row.origin);
  }
  MarkLookAlikes(rows, MeasureColumns(rows, terminal.width));
  const ColumnWidths widths = MeasureColumns(rows, terminal.width);
  std::string text;
  for (const TableRow& row : rows) {
    text += Styled(LayOutRow(row, widths), row.style, terminal) + "\n";
    for (const std::string& note : row.notes)
      text += Styled(Printable(note), Style::kDim, terminal) + "\n";
  }
  return text;
}

std::string RenderHiddenRows(size_t hidden, const Terminal& terminal) {
  if (hidden == 0) return "";
  const std::string text =
      ShowCounted(static_cast<int64_t>(hidden), "more row") + "; --limit 0 prints all";
  return Styled(text, Style::kDim, terminal) + "\n";
}

}  // namespace profd
