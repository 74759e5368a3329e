#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/report/view_options.h"

namespace profd {

enum class Style { kPlain, kBold, kDim, kRed, kGreen, kYellow, kSelected };

std::string Styled(std::string_view text, Style style, const Terminal& terminal);

// A row has aligned figures on the left, and then a name in the remaining width. Its text may be
// untrusted.
struct TableRow {
  std::vector<std::string> figures;
  std::string name;
  std::string detail;  // A last column, shown if the names leave room.
  std::string prefix;  // The prefix and the suffix surround the name, and are never shortened.
  std::string suffix;
  Style style = Style::kPlain;
  bool verbatim = false;  // If set, the name is not a symbol, and is shortened by cutting its end.
  std::vector<std::string> notes;  // Whole lines to go underneath.
  std::string origin;  // Never shown whole, but it may tell the row from one of the same name.
};

// The first row holds the titles.
std::string RenderTable(std::vector<TableRow> rows, const Terminal& terminal);

// A line on how many rows the limit hid; nothing if it hid none.
std::string RenderHiddenRows(size_t hidden, const Terminal& terminal);

}  // namespace profd
