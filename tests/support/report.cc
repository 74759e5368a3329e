#include "tests/support/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/files.h"

namespace profd::test {
namespace {

bool IsNamed(const JsonReport::Row& row, std::string_view name) {
  return row.name == name || row.name.starts_with(std::string(name) + "(");
}

std::string Delimited(std::string_view frames) { return ";" + std::string(frames) + ";"; }

}  // namespace

JsonReport JsonReport::Parse(const std::string& text) {
  const auto json = nlohmann::json::parse(text);
  JsonReport report{.text = text,
                    .metric = json.at("metric"),
                    .unit = json.at("unit"),
                    .accuracy = json.at("accuracy"),
                    .total = json.at("total"),
                    .warnings = json.at("warnings")};
  for (const auto& row : json.at("rows")) {
    report.rows.push_back({row.at("name"), row.at("self"), row.at("inclusive")});
  }
  return report;
}

bool JsonReport::Has(std::string_view name) const {
  return std::ranges::any_of(rows, [&](const Row& row) { return IsNamed(row, name); });
}

int64_t JsonReport::Self(std::string_view name) const {
  int64_t sum = 0;
  for (const Row& row : rows) sum += IsNamed(row, name) ? row.self : 0;
  return sum;
}

int64_t JsonReport::Inclusive(std::string_view name) const {
  int64_t sum = 0;
  for (const Row& row : rows) sum += IsNamed(row, name) ? row.inclusive : 0;
  return sum;
}

int64_t JsonReport::SelfContaining(std::string_view part) const {
  int64_t sum = 0;
  for (const Row& row : rows) sum += Contains(row.name, part) ? row.self : 0;
  return sum;
}

bool JsonReport::Warns(std::string_view part) const {
  return std::ranges::any_of(warnings, [&](const auto& line) { return Contains(line, part); });
}

FoldedStacks FoldedStacks::Parse(const std::string& text) {
  FoldedStacks folded{.text = text};
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const size_t space = line.rfind(' ');
    const int64_t value = std::stoll(line.substr(space + 1));
    folded.stacks[line.substr(0, space)] += value;
    folded.total += value;
  }
  return folded;
}

int64_t FoldedStacks::Through(std::string_view frames) const {
  int64_t sum = 0;
  for (const auto& [stack, value] : stacks) {
    if (Contains(Delimited(stack), Delimited(frames))) sum += value;
  }
  return sum;
}

int64_t FoldedStacks::EndingIn(std::string_view frames) const {
  int64_t sum = 0;
  for (const auto& [stack, value] : stacks) {
    if (Delimited(stack).ends_with(Delimited(frames))) sum += value;
  }
  return sum;
}

}  // namespace profd::test
