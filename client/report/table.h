#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/report/view_options.h"

namespace profd {

enum class Style { kPlain, kBold, kDim, kRed, kGreen, kYellow };

std::string Styled(std::string_view text, Style style, const Terminal& terminal);

// Figures on the left, where they line up, then a name in the room that is left. Any text is safe.
struct TableRow {
  std::vector<std::string> figures;
  std::string name;
  std::string detail;  // A last column, shown if the names leave room.
  std::string prefix;  // Before the name, and never shortened, as is the next.
  std::string suffix;
  Style style = Style::kPlain;
  bool verbatim = false;           // The name is no symbol: it is cut at its end.
  std::vector<std::string> notes;  // Whole lines to go underneath.
};

// The first row holds the titles.
std::string RenderTable(std::vector<TableRow> rows, const Terminal& terminal);

// A line on how many rows the limit hid; nothing if it hid none.
std::string RenderHiddenRows(size_t hidden, const Terminal& terminal);

}  // namespace profd
