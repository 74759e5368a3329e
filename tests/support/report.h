#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace profd::test {

// What `profctl report --format json` printed.
struct JsonReport {
  struct Row {
    std::string name;
    int64_t self = 0;
    int64_t inclusive = 0;
  };

  static JsonReport Parse(const std::string& text);

  // These take a row's whole name, or a C++ function's without its parameters. No row gives 0.
  bool Has(std::string_view name) const;
  int64_t Self(std::string_view name) const;
  int64_t Inclusive(std::string_view name) const;
  // The sum over the rows whose names contain `part`.
  int64_t SelfContaining(std::string_view part) const;
  bool Warns(std::string_view part) const;

  std::string text;  // For INFO().
  std::string metric;
  std::string unit;
  std::string accuracy;
  int64_t total = 0;
  std::vector<std::string> warnings;
  std::vector<Row> rows;
};

// What `profctl report --format folded` printed.
struct FoldedStacks {
  static FoldedStacks Parse(const std::string& text);

  // The sum over the stacks with these whole frames in a row, as in "main;parse".
  int64_t Through(std::string_view frames) const;
  int64_t EndingIn(std::string_view frames) const;
  // The sum over the stacks whose root is not [truncated].
  int64_t Complete() const { return total - Through("[truncated]"); }

  std::string text;  // For INFO().
  int64_t total = 0;
  std::map<std::string, int64_t> stacks;  // By "root;...;leaf".
};

}  // namespace profd::test
