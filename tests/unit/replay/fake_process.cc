#include "tests/unit/replay/fake_process.h"

#include <absl/hash/hash.h>
#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "common/clock.h"

namespace profd::test {
namespace {

constexpr uint64_t kStackPage = 0x7ff000000000;
constexpr size_t kShortEventBytes = offsetof(process_event, command_bytes);

// A reader sees the old content or the new, as in the real /proc.
void ReplaceProcFile(pid_t pid, const std::string& entry, const std::string& content) {
  std::ofstream(ProcPath(pid, "new")) << content;
  std::filesystem::rename(ProcPath(pid, "new"), ProcPath(pid, entry));
}

}  // namespace

FakeProcess::FakeProcess(FakeKernel& kernel, pid_t pid, std::string name, const CodeCopy& code)
    : kernel_(&kernel), pid_(pid), name_(std::move(name)), code_{&code} {
  std::filesystem::create_directories(ProcPath(pid, "task/" + std::to_string(pid)));
  std::filesystem::create_symlink("/", ProcPath(pid, "root"));
  std::filesystem::create_symlink(code.mapping().path, ProcPath(pid, "exe"));
  ReplaceProcFile(pid, "status", fmt::format("Name:\t{}\nTgid:\t{}\n", name_, pid));
  ReplaceProcFile(pid, "comm", name_ + "\n");
  ReplaceProcFile(pid, "cmdline", name_ + '\0');
  WriteMaps();
}

void FakeProcess::WriteMaps() const {
  std::string maps;
  for (const CodeCopy* copy : code_) {
    const MappedCode& code = copy->mapping();
    maps += fmt::format("{:x}-{:x} r-xp {:08x} {:02x}:{:02x} {}    {}\n", code.start, code.end,
                        code.file_offset, major(code.device), minor(code.device), code.inode,
                        code.path);
  }
  ReplaceProcFile(pid_, "maps", maps);
}

void FakeProcess::JoinRecording() {
  key_ = kernel_->TargetOf(pid_);
  serial_ = kernel_->targets.Find(key_).value().serial;
}

event_header FakeProcess::Header(event_type type) const {
  return {type, serial_, key_.pid, key_.pid, static_cast<uint64_t>(Now()), key_.recording};
}

void FakeProcess::Map(const CodeCopy& code) {
  code_.push_back(&code);
  WriteMaps();
  const auto program = kernel_->RunProgram();
  kernel_->ReportMapping(pid_, {.time = Now(), .code = code.mapping()});
}

std::vector<uint64_t> FakeProcess::Frames(std::string_view stack) const {
  std::vector<uint64_t> frames{code_.back()->root() + 4};
  for (const char letter : stack) frames.push_back(code_.back()->AddressOf(letter) + 4);
  std::ranges::reverse(frames);
  return frames;
}

uint64_t FakeProcess::DeliverStack(std::string_view stack, count_kind kind) {
  const std::vector<uint64_t> frames = Frames(stack);
  stack_event event{.header = Header(EVENT_STACK),
                    .id = (absl::HashOf(serial_, frames) | 1) & ~STACK_COPIED,
                    .end = STACK_END_COMPLETE,
                    .kind = static_cast<uint16_t>(kind),
                    .user_depth = static_cast<uint32_t>(frames.size())};
  std::ranges::copy(frames, event.frames);
  return kernel_->DeliverStack(event);
}

void FakeProcess::Count(count_kind kind, uint64_t stack, uint64_t weight, callee function) {
  count_key key{
      .stack = stack, .serial = serial_, .tid = key_.pid, .kind = kind, .callee = function};
  name_.copy(key.thread_name, PROFD_NAME_BYTES - 1);
  kernel_->Count(Header(EVENT_COUNT), key, weight);
}

void FakeProcess::Sample(std::string_view stack, uint64_t period) {
  const auto program = kernel_->RunProgram();
  Count(COUNT_SAMPLES, DeliverStack(stack, COUNT_SAMPLES), period);
}

void FakeProcess::SampleByCopy(std::string_view stack, uint64_t period) {
  const auto program = kernel_->RunProgram();
  const std::vector<uint64_t> frames = Frames(stack);
  stack_event event{.header = Header(EVENT_STACK),
                    .id = STACK_COPIED | key_.pid,
                    .end = STACK_END_COPIED,
                    .kind = COUNT_SAMPLES,
                    .state = {.pc = frames.front(), .interrupted = 1}};
  event.state.regs[UNWIND_SP] = kStackPage;
  stack_page_event page{event.header, event.id, kStackPage};
  page.header.type = EVENT_STACK_PAGE;
  std::memcpy(page.bytes, &frames[1], (frames.size() - 1) * sizeof(uint64_t));
  kernel_->Send(page.header, sizeof(page));
  Count(COUNT_SAMPLES, kernel_->DeliverStack(event), period);
}

void FakeProcess::TellLedger(const heap_event& event) {
  if (kernel_->Send(event.header, sizeof(event))) return;
  kernel_->AddLoss(event.header, [](losses& lost) { lost.heap_events++; });
}

void FakeProcess::Allocate(std::string_view stack, uint64_t address, uint64_t size) {
  const auto program = kernel_->RunProgram();
  const uint64_t id = DeliverStack(stack, COUNT_ALLOCATIONS);
  Count(COUNT_ALLOCATIONS, id, size);
  TellLedger({Header(EVENT_ALLOCATE), address, size, id});
}

void FakeProcess::Free(uint64_t address) {
  const auto program = kernel_->RunProgram();
  TellLedger({Header(EVENT_FREE), address});
}

bool FakeProcess::Call(std::string_view stack) {
  const uint64_t entry = code_.back()->AddressOf(stack.back()) - code_.back()->load_address();
  callee function{};
  kernel_->probe_sites.ForEach([&](uint64_t /*cookie*/, const probe_site& site) {
    if (site.counts_calls != 0 && site.address - entry < 16 && site.recording == key_.recording &&
        kernel_->armed_sets.Find(site.set) == key_.pid) {
      function = {site.file, static_cast<uint32_t>(site.address)};
    }
  });
  if (function.file == 0) return false;
  const auto program = kernel_->RunProgram();
  Count(COUNT_CALLS, DeliverStack(stack, COUNT_CALLS), 0, function);
  return true;
}

std::optional<FakeProcess> FakeProcess::Fork(pid_t child, const std::string& name) {
  FakeProcess forked(*kernel_, child, name, *code_.front());
  forked.code_ = code_;
  forked.WriteMaps();
  const auto program = kernel_->RunProgram();
  forked.key_ = {static_cast<uint32_t>(child), key_.recording};
  forked.serial_ = kernel_->NextSerial();
  process_event event{.header = Header(EVENT_FORK), .new_serial = forked.serial_};
  event.child = child;
  name.copy(event.name, PROFD_NAME_BYTES - 1);
  if (kernel_->targets.Set(forked.key_, {forked.serial_}) &&
      kernel_->SendUrgently(event.header, kShortEventBytes)) {
    return forked;
  }
  kernel_->targets.Erase(forked.key_);
  kernel_->AddLoss(event.header, [](losses& lost) { lost.processes++; });
  return std::nullopt;
}

void FakeProcess::Exit() {
  const auto program = kernel_->RunProgram();
  process_event event{.header = Header(EVENT_EXIT)};
  name_.copy(event.name, PROFD_NAME_BYTES - 1);
  kernel_->targets.Erase(key_);
  kernel_->SendUrgently(event.header, kShortEventBytes);
  std::filesystem::remove_all(ProcPath(pid_, ""));
}

}  // namespace profd::test
