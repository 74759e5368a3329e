#include "client/cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdlib>
#include <map>

#include "client/cli/help.h"
#include "common/error.h"

namespace profd {
namespace {

CLI::Option* AddOption(CLI::App& app, const OptionSpec& spec, Invocation& invocation) {
  if (spec.value.empty()) {
    return app.add_flag_callback(spec.names, [spec, &invocation] { spec.apply(invocation, ""); });
  }
  const auto apply_all = [spec, &invocation](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) spec.apply(invocation, value);
    } catch (const UsageError& error) {
      throw UsageError(spec.names + ": " + error.what());
    }
    return true;
  };
  return app.add_option(spec.names, apply_all)->type_name(spec.value)->take_all();
}

void AddOptions(CLI::App& app, const CommandSpec& command, Invocation& invocation) {
  std::map<std::string, std::vector<CLI::Option*>> groups;
  for (const OptionGroup& group : command.groups) {
    for (const OptionSpec& spec : group.options) {
      // Where --wall says what to record, it is not also the flag of its metric.
      if (spec.help.empty() && app.get_option_no_throw(spec.names) != nullptr) continue;
      CLI::Option* option = AddOption(app, spec, invocation);
      if (spec.exclusive_group.empty()) continue;
      for (CLI::Option* other : groups[spec.exclusive_group]) option->excludes(other);
      groups[spec.exclusive_group].push_back(option);
    }
  }
}

// Removes the operands before CLI11 sees them, because it would split one such as "[a,b]". An
// operand is a word that no option takes, or any word after "--". With `first_ends_options`, so is
// every word after the first operand.
std::vector<std::string> TakeOperands(const CLI::App& app, std::vector<std::string>& arguments,
                                      bool first_ends_options) {
  std::vector<std::string> options;
  std::vector<std::string> operands;
  auto next = arguments.begin();
  while (next != arguments.end() && (operands.empty() || !first_ends_options)) {
    const std::string& word = *next++;
    if (word == "--") break;
    if (word.size() < 2 || word[0] != '-') {
      operands.push_back(word);
      continue;
    }
    options.push_back(word);
    const CLI::Option* option = app.get_option_no_throw(word);
    if (option == nullptr || option->get_items_expected_max() == 0) continue;
    if (next == arguments.end()) throw UsageError(word + " needs " + option->get_type_name());
    options.push_back(*next++);
  }
  operands.insert(operands.end(), next, arguments.end());
  arguments = std::move(options);
  return operands;
}

// Returns false if help was asked for.
bool ApplyOptions(CLI::App& app, std::vector<std::string> options, const std::string& usage) {
  std::ranges::reverse(options);
  try {
    app.allow_extras()->parse(options);
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what() + ("; see '" + usage + " --help'"));
  }
  if (app.remaining().empty()) return true;
  throw UsageError(app.remaining().front() + " is not an option; see '" + usage + " --help'");
}

void ParseCommand(const CommandSpec& command, std::vector<std::string> arguments,
                  Invocation& invocation) {
  CLI::App app;
  invocation.record = command.defaults;
  AddOption(app, SocketOption(), invocation);
  AddOptions(app, command, invocation);
  invocation.operands = TakeOperands(app, arguments, command.operands_are_a_command);
  const std::string usage = "profctl " + command.name;
  if (!ApplyOptions(app, std::move(arguments), usage)) {
    invocation.help = CommandHelp(command);
    return;
  }
  ApplyMassifModes(invocation.record);
  const auto count = std::ssize(invocation.operands);
  if (count < command.min_operands || count > command.max_operands) {
    throw UsageError(command.name + " takes " +
                     (command.operands.empty() ? "only options" : command.operands) + "; see '" +
                     usage + " --help'");
  }
  invocation.command = command.function;
}

}  // namespace

OptionSpec SocketOption() {
  return {"--socket", "PATH",
          std::string("The daemon's ($PROFD_SOCKET, or ") + kDefaultSocket + ")",
          [](auto& to, auto& text) { to.socket = text; }};
}

Invocation ParseArguments(const std::vector<CommandSpec>& commands,
                          std::vector<std::string> arguments) {
  Invocation invocation;
  const char* socket = getenv("PROFD_SOCKET");
  if (socket != nullptr && *socket != '\0') invocation.socket = socket;

  CLI::App app;
  AddOption(app, SocketOption(), invocation);
  const CLI::Option* version = app.add_flag("--version");
  std::vector<std::string> words = TakeOperands(app, arguments, true);
  const bool wants_help = !ApplyOptions(app, std::move(arguments), "profctl");
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (version->count() > 0) return {.help = "profctl " PROFD_VERSION "\n"};
  if (wants_help || (!words.empty() && words[0] == "--help"))
    return {.help = ProgramHelp(commands)};
  if (words.empty()) throw UsageError("a command is missing; 'profctl --help' lists them");
  const auto command = std::ranges::find(commands, words[0], &CommandSpec::name);
  if (command == commands.end()) {
    throw UsageError("'" + words[0] + "' is not a command; 'profctl --help' lists them");
  }
  ParseCommand(*command, {words.begin() + 1, words.end()}, invocation);
  return invocation;
}

}  // namespace profd
