// The man pages, the docs and the shells' completion keep in step with --help.

#include <filesystem>
#include <iterator>
#include <set>
#include <sstream>

#include "tests/e2e/client/expectations.h"
#include "tests/e2e/client/pseudo_terminal.h"

namespace profd::test {
namespace {

using Words = std::set<std::string>;

Words WordsOf(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

// The output of a shell script that is given the programs as $0 and $1.
Words WordsFrom(const std::string& script) {
  return WordsOf(RunOk({"bash", "-o", "pipefail", "-c", script, ProfctlPath(), ProfdPath()},
                       {.directory = SourcePath("")})
                     .out);
}

Words LongOptionsIn(const std::string& script) {
  return WordsFrom("(" + script + ") | grep -oE -e '--[a-z][a-z_-]*'");
}

Words OptionsInManPage(const std::string& page) {
  return LongOptionsIn("grep -A2 '^.TP' client/man/" + page +
                       R"( | grep '^.B\|^\\-' | tr -d '\\')");
}

Words OptionsInHelp(const std::string& commands) {
  return LongOptionsIn("for c in " + commands + "; do $0 $c --help; done | grep -o '^  -[^ ]*'");
}

Words ProfctlCommands() { return WordsFrom("$0 --help | awk '/^  [a-z]+  / { print $1 }'"); }

Words BashOffers(const std::string& line) {
  return WordsFrom("source client/completion/profctl.bash; COMP_WORDS=($0 " + line + R"()
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      _profctl $0 "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}")");
}

TEST_CASE("the man pages have an entry for every command and option, and for no other") {
  const std::string page = ReadFile(SourcePath("client/man/profctl.1"));
  std::string commands = "''";
  for (const std::string& command : ProfctlCommands()) {
    CHECK(Contains(page, ".TP\n.B " + command + "\n"));
    commands += " " + command;
  }
  CHECK(OptionsInManPage("profctl.1") == OptionsInHelp(commands));
  CHECK(OptionsInManPage("profd.8") == LongOptionsIn("$1 --help"));
  for (const std::string name : {"profctl.1", "profd.8"}) {
    CHECK(RunOk({"groff", "-man", "-ww", "-z", SourcePath("client/man/" + name)}).err.empty());
  }
}

TEST_CASE("the docs mention every option") {
  const Words documented = LongOptionsIn("cat docs/*.md");
  for (const std::string& option : OptionsInHelp("attach run report diff top")) {
    CHECK_MESSAGE(documented.contains(option), option);
  }
}

TEST_CASE("bash completes commands, options, their values and files") {
  CHECK(BashOffers("''") == ProfctlCommands());
  CHECK(BashOffers("--socket x d") == Words{"detach", "diff", "doctor"});
  CHECK(BashOffers("diff --") == OptionsInHelp("diff"));
  CHECK(BashOffers("run --unwind ''") == Words{"copy", "kernel"});
  CHECK(BashOffers("run --freq ''").empty());
  CHECK(BashOffers("run -- unshar") == Words{"unshare"});
  CHECK(BashOffers("report --cum CMakeL") == Words{"CMakeLists.txt"});
  CHECK(BashOffers("report -o CMakeL") == Words{"CMakeLists.txt"});
  CHECK(BashOffers("attach ''").contains("1"));
  CHECK(
      BashOffers("report --metric ''") ==
      WordsFrom("$0 report --help | tr -d '\\n,' | grep -oP 'METRIC \\K[^;]*' | sed 's/ or / /'"));
}

TEST_CASE("zsh completes commands, options and their values") {
  const std::string bin = std::filesystem::path(ProfctlPath()).parent_path();
  PseudoTerminal shell({"zsh", "-f"});
  shell.Type("bindkey -e; path=(" + bin + " $path); fpath=(" + SourcePath("client/completion") +
             " $fpath); autoload compinit; compinit -uD; PS1=$((6*7))'> '\n");
  const auto complete = [&](const std::string& typed) {
    shell.Await("42> ");
    // The line editor's output is unpredictable, so Ctrl-A turns the completed line into an echo
    // command.
    shell.Type("profctl " + typed + "\t\001echo $((7*7)): \n");
    shell.Await("49: profctl ");
    return shell.Await("\r\n");
  };
  CHECK(complete("rep") == "report\r\n");
  CHECK(complete("report --by-obj") == "report --by-object\r\n");
  CHECK(complete("run --heap ex") == "run --heap exact\r\n");
  CHECK(complete("diff --metric peak") == "diff --metric peak_space\r\n");
  CHECK(complete("run -- unshar") == "run -- unshare\r\n");
}

}  // namespace
}  // namespace profd::test
