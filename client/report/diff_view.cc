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

Scale ScaleOfDiff(const Diff& diff) {
  return {diff.unit, diff.seconds,
          diff.has_only_shares ? std::optional(kWholeShare) : std::nullopt};
}

std::string ShowDelta(const Change& change, const Scale& scale) {
  return (change.delta() > 0 ? "+" : "") + scale.Show(change.delta());
}

std::string DescribeChange(const std::string& what, const Change& change, const Scale& scale) {
  return Printable(fmt::format("{} went from {} to {} ({}, {})", what, scale.Show(change.before),
                               scale.Show(change.after), ShowDelta(change, scale),
                               ShowGrowth(change)));
}

TableRow MakeDiffRow(const std::string& name, const Change& change, const Scale& scale) {
  TableRow row{
      .figures = {ShowDelta(change, scale), scale.Show(change.before), scale.Show(change.after)},
      .name = name};
  if (scale.whole) return row;
  row.figures.insert(row.figures.begin() + 1, ShowGrowth(change));
  row.figures.emplace_back(change.significant() ? "" : "noise");
  row.style = change.delta() > 0 ? Style::kRed : Style::kGreen;
  if (!change.significant()) row.style = Style::kDim;
  return row;
}

std::string SummarizeDiff(const Diff& diff, int64_t significant_rows, size_t width) {
  if (diff.has_only_shares) {
    return WrapText(Printable(diff.metric) +
                        " has no totals to compare. These are the rows' shares of what was seen, "
                        "which do not say whether anything grew.",
                    width);
  }
  const Scale scale = ScaleOfDiff(diff);
  std::string summary = DescribeTotal(diff);
  if (diff.total.noise > 0) {
    summary += diff.total.significant() ? ", beyond" : ", within";
    summary += " the noise of " + scale.Show(diff.total.noise);
  }
  std::string text = WrapText(summary, width);
  if (diff.sums_peaks && diff.largest_peak) {
    text +=
        WrapText(DescribeChange("The largest process's peak", *diff.largest_peak, scale), width);
  }
  return text + (significant_rows == 0
                     ? "No significant change in any row.\n"
                     : ShowCounted(significant_rows, "row") + " changed significantly.\n");
}

}  // namespace

std::string ShowGrowth(const Change& change) {
  if (change.before == 0) return change.after == 0 ? "+0.0%" : "new";
  return fmt::format("{:+.1f}%", 100 * Fraction(change.delta(), std::abs(change.before)));
}

std::string DescribeTotal(const Diff& diff) {
  return DescribeChange(diff.metric + (diff.sums_peaks ? ", a sum of peaks," : ""), diff.total,
                        ScaleOfDiff(diff));
}

std::string RenderDiffTable(const Diff& diff, const std::vector<Warning>& warnings,
                            const ViewOptions& options, const Terminal& terminal) {
  std::vector<TableRow> table{
      {{options.cum ? "inclusive change" : "change", "", "old", "new", ""}, TitleOf(options.rows)}};
  if (diff.has_only_shares) table[0].figures = {table[0].figures[0], "old share", "new share"};
  const Scale scale = ScaleOfDiff(diff);
  int64_t significant = 0;
  for (const DiffRow& row : diff.rows) {
    const Change& change = options.cum ? row.inclusive : row.self;
    if (change.delta() != 0) table.push_back(MakeDiffRow(row.name, change, scale));
    significant += change.significant() ? 1 : 0;
  }
  const size_t changed = table.size() - 1;
  const size_t count = ApplyLimit(options, changed, kUsualDiffRows);
  table.resize(count + 1);

  std::string text = SummarizeDiff(diff, significant, terminal.width);
  for (const Warning& warning : warnings) text += RenderWarning(warning.text, terminal);
  if (changed == 0) return text;
  return text + "\n" + RenderTable(std::move(table), terminal) +
         RenderHiddenRows(changed - count, terminal);
}

}  // namespace profd
