// The unprivileged side: answers one request at a time until its socket closes.

#include <absl/cleanup/cleanup.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <map>
#include <utility>

#include "common/spawn.h"
#include "symbolizer/find_functions.h"
#include "symbolizer/probes/planner.h"
#include "symbolizer/resident_memory.h"
#include "symbolizer/worker/channel.h"
#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/sandbox.h"
#include "symbolizer/worker/served_file.h"

namespace profd {
namespace {

using ServedFiles = std::map<Symbolizer::Handle, ServedFile>;

template <typename... T>
std::string Answered(const T&... answer) {
  return wire::Encode(ReplyKind::kAnswered, answer...);
}

// Keeps the indexes of many files from adding up. A much smaller file adds little, so a question
// about it does not cost a large one its indexes.
void MakeRoomFor(const ServedFile& file, ServedFiles& files) {
  constexpr uint64_t kMaxHeapBytes = uint64_t{96} << 20;
  static const ServedFile* previous = nullptr;
  if (std::exchange(previous, &file) == &file || ReadResidentMemory().heap <= kMaxHeapBytes) return;
  for (auto& [handle, other] : files) {
    if (&other != &file && other.FileBytes() / 16 <= file.FileBytes()) other.ForgetIndexes();
  }
  malloc_trim(0);
}

std::string AnswerRequest(ServedFiles& files, std::string_view request, UniqueFd attached) {
  const auto question = wire::Take<Question>(request);
  const auto handle = wire::Take<Symbolizer::Handle>(request);
  if (question == Question::kOpen) {
    files.erase(handle);
    files.try_emplace(handle, std::move(attached), wire::Take<std::string>(request));
    return Answered(files.at(handle).LinkToDebugFile());
  }
  if (question == Question::kClose) return Answered(files.erase(handle) > 0);
  ServedFile& file = files.at(handle);
  MakeRoomFor(file, files);
  const absl::Cleanup release = [&file] { file.ReleasePages(); };
  switch (question) {
    case Question::kOfferDebugFile:
      return Answered(file.OfferDebugFile(std::move(attached)));
    case Question::kSharedLink:
      return Answered(file.LinkToSharedFile());
    case Question::kOfferSharedFile:
      return Answered(file.OfferSharedFile(std::move(attached)));
    case Question::kSummarize:
      return Answered(file.Summarize());
    case Question::kUnwindTable:
      return Answered(file.UnwindTableFrom(wire::Take<uint64_t>(request)));
    case Question::kSymbolize:
      return Answered(file.names().Symbolize(wire::Take<std::vector<uint64_t>>(request)));
    case Question::kPlanProbes:
      return Answered(PlanAllocatorProbes(file.elf()));
    case Question::kFindFunctions:
      return Answered(FindFunctions(file.elf(), wire::Take<std::vector<std::string>>(request)));
    case Question::kSplitLinks:
      return Answered(file.names().SplitLinks(wire::Take<std::vector<uint64_t>>(request)));
    case Question::kOfferSplitFile:
      return Answered(file.OfferSplitFile(wire::Take<uint64_t>(request), std::move(attached)));
    case Question::kProblems:
      return Answered(file.Problems());
    default:
      throw Error("unknown request");
  }
}

std::string FailedWith(const Error& error) {
  return wire::Encode(ReplyKind::kFailed) + error.what();
}

// Anything but an Error, such as running out of memory, ends the worker: a fresh one may succeed.
[[noreturn]] void ServeRequests(Channel& channel) {
  ServedFiles files;
  while (true) {
    UniqueFd attached;
    const std::string request = channel.Receive(Channel::kNoDeadline, &attached);
    // The alarm ends a worker that is stuck on a file, which would not notice that its parent has
    // died.
    alarm(2 * Symbolizer::kPatience / kSecond);
    std::string reply;
    try {
      reply = AnswerRequest(files, request, std::move(attached));
    } catch (const Error& error) {
      reply = FailedWith(error);
    }
    alarm(0);
    channel.Send(reply, Channel::kNoDeadline);
  }
}

}  // namespace

void RunWorkerIfAsked(int argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != kWorkerArgument) return;
  prctl(PR_SET_NAME, argv[0]);
  // Fix the threshold, so that freed tables are returned to the kernel. By default glibc raises it.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  ReadResidentMemory();
  Channel channel{UniqueFd(kHelperSocket)};
  try {
    try {
      EnterSandbox(argc > 2 && std::string_view(argv[2]) == kMayStayRootArgument);
    } catch (const Error& error) {
      channel.Send(FailedWith(error), Channel::kNoDeadline);
      throw;
    }
    channel.Send(Answered(), Channel::kNoDeadline);
    ServeRequests(channel);
  } catch (const std::exception&) {
    _exit(1);
  }
}

}  // namespace profd
