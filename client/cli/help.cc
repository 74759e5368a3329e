#include "client/cli/help.h"

#include <sstream>
#include <utility>

namespace profd {
namespace {

constexpr size_t kHelpWidth = 88;
constexpr size_t kOptionColumn = 25;
constexpr size_t kCommandColumn = 10;

// A term, and its description wrapped in a column beside it.
std::string HelpEntry(const std::string& term, const std::string& description, size_t column) {
  std::string done;
  std::string line = "  " + term;
  if (line.size() + 2 > column) done = std::exchange(line, "") + "\n";
  line.resize(column - 1, ' ');
  std::istringstream words(description);
  for (std::string word; words >> word; line += " " + word) {
    if (line.size() + word.size() < kHelpWidth) continue;
    done += std::exchange(line, std::string(column - 1, ' ')) + "\n";
  }
  return done + line + "\n";
}

std::string GroupHelp(const OptionGroup& group) {
  std::string text = "\n" + group.title + ":\n";
  for (const OptionSpec& option : group.options) {
    if (option.help.empty()) continue;
    const std::string term = option.names + (option.value.empty() ? "" : " ") + option.value;
    text += HelpEntry(term, option.help, kOptionColumn);
  }
  return text;
}

OptionSpec HelpOption() { return {"-h,--help", "", "Print this help"}; }

}  // namespace

std::string ProgramHelp(const std::vector<CommandSpec>& commands) {
  std::string text =
      "Usage: profctl COMMAND [OPTION...]\n\n"
      "Profile the CPU time and heap of Linux processes, through the daemon profd.\n\n"
      "Commands:\n";
  for (const CommandSpec& command : commands) {
    text += HelpEntry(command.name, command.summary, kCommandColumn);
  }
  text += GroupHelp(
      {"General", {SocketOption(), {"--version", "", "Print the version"}, HelpOption()}});
  return text +
         "\nExamples:\n"
         "  sudo profctl run -- ./program            Profile a command; needs no daemon\n"
         "  sudo profctl attach 1234 --duration 10s  Profile a running process\n"
         "  sudo profctl report -o profile.html      Make a page with a flame graph\n"
         "\n'profctl COMMAND --help' gives a command's options.\n";
}

std::string CommandHelp(const CommandSpec& command) {
  std::string text = "Usage: profctl " + command.name + " [OPTION...]" +
                     (command.operands.empty() ? "" : " ") + command.operands + "\n\n" +
                     command.summary + ".\n";
  for (const OptionGroup& group : command.groups) text += GroupHelp(group);
  text += GroupHelp({"General", {SocketOption(), HelpOption()}});
  return text + "\nExamples:\n" + command.examples;
}

}  // namespace profd
