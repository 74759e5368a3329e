#include "tests/e2e/client/pseudo_terminal.h"

#include <poll.h>
#include <pty.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "common/error.h"

namespace profd::test {

PseudoTerminal::PseudoTerminal(const Args& command) {
  Args words = Concat({"env", "--default-signal", "-u", "NO_COLOR", "TERM=xterm"}, command);
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  int master = -1;
  const winsize size{.ws_row = 24, .ws_col = 100};
  pid_ = forkpty(&master, nullptr, nullptr, &size);
  if (pid_ < 0) ThrowErrno("forkpty");
  if (pid_ == 0) {
    execvp(argv[0], argv.data());
    _exit(127);
  }
  master_.Reset(master);
}

PseudoTerminal::~PseudoTerminal() {
  if (pid_ < 0) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void PseudoTerminal::Type(std::string_view keys) const {
  if (write(master_.get(), keys.data(), keys.size()) < 0) ThrowErrno("cannot type");
}

void PseudoTerminal::Resize(uint16_t columns, uint16_t rows) const {
  const winsize size{.ws_row = rows, .ws_col = columns};
  ioctl(master_.get(), TIOCSWINSZ, &size);
}

bool PseudoTerminal::Echoes() const {
  termios mode{};
  return tcgetattr(master_.get(), &mode) == 0 && (mode.c_lflag & ECHO) != 0;
}

std::string PseudoTerminal::Await(std::string_view text) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (output_.find(text, awaited_) == std::string::npos) {
    if (!ReadMore() || std::chrono::steady_clock::now() > deadline) {
      throw Error("no '" + std::string(text) + "' in: " + output_.substr(awaited_, 4000));
    }
  }
  const size_t start = std::exchange(awaited_, output_.find(text, awaited_) + text.size());
  return output_.substr(start, awaited_ - start);
}

int PseudoTerminal::Wait() {
  while (ReadMore()) continue;
  int status = 0;
  waitpid(std::exchange(pid_, -1), &status, 0);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool PseudoTerminal::ReadMore() {
  pollfd readable{.fd = master_.get(), .events = POLLIN};
  if (poll(&readable, 1, static_cast<int>(kPatience.count())) <= 0) {
    throw Error("the terminal fell silent after: " + output_.substr(awaited_));
  }
  std::array<char, 4096> buffer;
  const ssize_t count = read(master_.get(), buffer.data(), buffer.size());
  if (count > 0) output_.append(buffer.data(), count);
  return count > 0;
}

}  // namespace profd::test
