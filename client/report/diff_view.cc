#include "client/report/diff_view.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/report/fit.h"
#include "client/report/quantities.h"
#include "client/report/views.h"
#include "profile/text.h"

namespace profd {
namespace {

constexpr size_t kUsualDiffRows = 18;

std::string ShowDelta(const Change& change, std::string_view unit) {
  return (change.delta() > 0 ? "+" : "") + ShowQuantity(change.delta(), unit);
}

std::string ShowGrowth(const Change& change) {
  if (change.before == 0) return change.after == 0 ? "+0.0%" : "new";
  return fmt::format("{:+.1f}%", 100 * Fraction(change.delta(), std::abs(change.before)));
}

std::string DescribeChange(const std::string& what, const Change& change, std::string_view unit) {
  return Printable(fmt::format("{} went from {} to {} ({}, {})", what,
                               ShowQuantity(change.before, unit), ShowQuantity(change.after, unit),
                               ShowDelta(change, unit), ShowGrowth(change)));
}

std::string DescribeTotal(const Diff& diff) {
  return DescribeChange(diff.metric + (diff.sums_peaks ? ", a sum of peaks," : ""), diff.total,
                        diff.unit);
}

TableRow MakeDiffRow(const std::string& name, const Change& change, std::string_view unit) {
  TableRow row{
      .figures = {ShowDelta(change, unit), ShowGrowth(change), ShowQuantity(change.before, unit),
                  ShowQuantity(change.after, unit), change.significant() ? "" : "noise"},
      .name = name,
      .style = change.delta() > 0 ? Style::kRed : Style::kGreen};
  if (!change.significant()) row.style = Style::kDim;
  return row;
}

}  // namespace

std::string JudgeDiff(const Diff& diff, double percent) {
  const Change& total = diff.total;
  if (100 * static_cast<double>(total.delta()) <=
      percent * std::abs(static_cast<double>(total.before)))
    return "";
  const auto culprit = std::ranges::find_if(
      diff.rows, [](const DiffRow& row) { return row.self.delta() > 0 && row.self.significant(); });
  if (culprit == diff.rows.end() && !total.significant()) return "";
  const std::string text =
      fmt::format("{}, more than --fail-above {}%", DescribeTotal(diff), percent);
  return culprit == diff.rows.end() ? text : text + "; look first at " + Printable(culprit->name);
}

std::string RenderDiffTable(const Diff& diff, const std::vector<Warning>& warnings,
                            const ViewOptions& options, const Terminal& terminal) {
  std::vector<TableRow> table{
      {{options.cum ? "inclusive change" : "change", "", "old", "new", ""}, TitleOf(options.rows)}};
  int64_t significant = 0;
  for (const DiffRow& row : diff.rows) {
    const Change& change = options.cum ? row.inclusive : row.self;
    if (change.delta() != 0) table.push_back(MakeDiffRow(row.name, change, diff.unit));
    significant += change.significant() ? 1 : 0;
  }
  const size_t changed = table.size() - 1;
  const size_t count = ApplyLimit(options, changed, kUsualDiffRows);
  table.resize(count + 1);

  std::string summary = DescribeTotal(diff);
  if (diff.total.noise > 0) {
    summary += diff.total.significant() ? ", beyond" : ", within";
    summary += " the noise of " + ShowQuantity(diff.total.noise, diff.unit);
  }
  std::string text = WrapText(summary, terminal.width);
  if (diff.sums_peaks && diff.largest_peak) {
    text += WrapText(DescribeChange("The largest process's peak", *diff.largest_peak, diff.unit),
                     terminal.width);
  }
  text += significant == 0 ? "No significant change in any row.\n"
                           : ShowCounted(significant, "row") + " changed significantly.\n";
  for (const Warning& warning : warnings) text += RenderWarning(warning.text, terminal);
  if (changed == 0) return text;
  return text + "\n" + RenderTable(std::move(table), terminal) +
         RenderHiddenRows(changed - count, terminal);
}

}  // namespace profd
