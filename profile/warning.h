#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace profd {

// The stable name of a kind of warning; profile/warning_codes.h lists them. It has no default
// value, so a warning that lacks a code does not compile.
class WarningCode {
 public:
  constexpr explicit WarningCode(std::string_view name) : name_(name) {}

  constexpr std::string_view name() const { return name_; }
  bool operator==(const WarningCode&) const = default;

 private:
  std::string_view name_;
};

// Something that the reader of a profile must know about its figures.
struct Warning {
  Warning(WarningCode kind, std::string message, std::vector<std::string> about = {})
      : code(kind.name()), text(std::move(message)), metrics(std::move(about)) {}

  bool Is(WarningCode kind) const { return code == kind.name(); }

  std::string code;  // A string, so that a code from a later version is passed on unchanged.
  std::string text;  // For people only. Logic tests the code.
  std::vector<std::string> metrics;  // Those it concerns, present or withheld; empty for all.
};

}  // namespace profd
