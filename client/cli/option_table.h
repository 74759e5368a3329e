#pragma once

// profctl's commands and options as plain data, from which the parser and --help are made.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "client/cli/invocation.h"

namespace profd {

struct OptionSpec {
  std::string names;  // Parted by commas.
  std::string value;  // Its name in the help, or its choices parted by '|'; empty for a flag.
  std::string help;   // Empty to hide it.
  std::function<void(Invocation&, const std::string&)> apply;
  std::string exclusive_group;  // Options with the same one exclude each other.
};

struct OptionGroup {
  std::string title;
  std::vector<OptionSpec> options;
};

inline constexpr int kAnyNumber = 1 << 20;

struct CommandSpec {
  std::string name;
  std::string summary;
  std::string operands;  // As the help shows them.
  int min_operands = 0;
  int max_operands = 0;
  std::vector<OptionGroup> groups;
  std::string examples;
  RecordOptions defaults;
  int (*function)(const Invocation&) = nullptr;
};

OptionSpec SocketOption();
OptionGroup RecordGroup();
OptionGroup TimelineGroup();
OptionGroup WrapperGroup(bool when_recording);
OptionGroup RowGroup();
OptionGroup ViewGroup();
OptionGroup OutputGroup();
OptionGroup StoredGroup();
CommandSpec FleetSpec();

std::vector<CommandSpec> CommandTable();

}  // namespace profd
