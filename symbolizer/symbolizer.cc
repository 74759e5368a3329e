#include "symbolizer/symbolizer.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "symbolizer/added_file.h"
#include "symbolizer/answer_checks.h"
#include "symbolizer/debug_file_search.h"
#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/worker_pool.h"

namespace profd {
namespace {

// Bounds the time and the size of one answer, and lets other questions about the file in between.
constexpr size_t kAddressesPerRequest = 4096;
constexpr size_t kMaxProblems = 4;

// A run of questions about one file, which no other question about that file interrupts.
class Conversation {
 public:
  Conversation(WorkerPool& workers, std::shared_ptr<AddedFile> file)
      : file_(std::move(file)), lock_(file_->mutex), lease_(workers, file_->handle) {}

  AddedFile& file() { return *file_; }
  // The next question has the worker search for the file's debug files again.
  void Reopen() { lease_.ForgetFile(); }

  template <typename Answer, typename... Arguments>
  Answer Ask(Question question, const Arguments&... arguments) {
    const std::string request = wire::Encode(question, file_->handle, arguments...);
    return wire::Decode<Answer>(
        Exchange(question, [&](WorkerProcess& worker) { return worker.Ask(request); }));
  }

  // Runs `converse` with a worker that has the file open.
  std::string Exchange(Question question,
                       const std::function<std::string(WorkerProcess&)>& converse) {
    while (!file_->fatal.contains(question)) {
      // A used worker may have died for another reason. Only the death of a fresh one shows that
      // this file is the cause.
      const bool fresh = !lease_.is_running();
      WorkerProcess& worker = lease_.Process();
      try {
        if (!lease_.has_file_open()) OpenInWorker(worker, *file_);
        lease_.NoteFileOpened();
        return converse(worker);
      } catch (const ChannelError& error) {
        lease_.Stop();
        if (fresh || dynamic_cast<const ChannelTimeout*>(&error)) {
          file_->fatal[question] = std::string("the symbol worker ") + error.what();
        }
      } catch (const Error& error) {
        throw Error("cannot read " + file_->path + ": " + error.what());
      }
    }
    throw WorkerFailure("cannot read " + file_->path + ": " + file_->fatal[question]);
  }

 private:
  const std::shared_ptr<AddedFile> file_;
  const std::lock_guard<std::mutex> lock_;
  WorkerPool::Lease lease_;
};

// A worker forgets these when it ends or the file moves to another, so they are kept here.
void CollectProblems(Conversation& conversation) {
  const auto found = conversation.Ask<std::vector<std::string>>(Question::kProblems);
  AddedFile& file = conversation.file();
  const std::lock_guard lock(file.problems_mutex);
  const auto keep = [&file](const std::string& problem) {
    std::string line = PrintableLine(problem);
    if (file.problems.size() < kMaxProblems && std::ranges::count(file.problems, line) == 0) {
      file.problems.push_back(std::move(line));
    }
  };
  std::ranges::for_each(file.refusals, keep);
  std::ranges::for_each(found, keep);
}

}  // namespace

struct Symbolizer::State {
  State(std::string program, int64_t patience_ns) : workers(std::move(program), patience_ns) {}

  std::shared_ptr<AddedFile> Find(Handle handle) {
    const std::lock_guard lock(files_mutex);
    const auto file = files.find(handle);
    if (file == files.end()) throw Error("the file is no longer known to the symbolizer");
    return file->second;
  }

  Conversation About(Handle handle) { return {workers, Find(handle)}; }

  WorkerPool workers;
  std::mutex files_mutex;
  std::map<Handle, std::shared_ptr<AddedFile>> files;
  Handle last_handle = 0;
};

Symbolizer::Symbolizer(std::string program, int64_t patience_ns)
    : state_(std::make_unique<State>(std::move(program), patience_ns)) {}

Symbolizer::~Symbolizer() = default;

Symbolizer::Handle Symbolizer::Add(UniqueFd file, std::string path, UniqueFd root,
                                   Credentials reader) {
  const std::lock_guard lock(state_->files_mutex);
  const Handle handle = ++state_->last_handle;
  const auto added = state_->files[handle] = std::make_shared<AddedFile>();
  added->handle = handle;
  added->fd = std::move(file);
  added->path = std::move(path);
  added->root = std::move(root);
  added->reader = std::move(reader);
  return handle;
}

Symbolizer::Handle Symbolizer::AddFrom(Symbolizer& other, Handle file) {
  const std::shared_ptr<AddedFile> from = other.state_->Find(file);
  const Handle handle = Add(Duplicate(from->fd), from->path, Duplicate(from->root), from->reader);
  state_->Find(handle)->kept = from->kept;
  return handle;
}

void Symbolizer::AllowRetry(Handle file) {
  const std::shared_ptr<AddedFile> added = state_->Find(file);
  const std::lock_guard lock(added->mutex);
  added->fatal.clear();
}

void Symbolizer::Remove(Handle file) {
  {
    const std::lock_guard lock(state_->files_mutex);
    state_->files.erase(file);
  }
  state_->workers.Close(file);
}

void Symbolizer::StopIfIdle(int64_t idle_ns) { state_->workers.StopIdle(idle_ns); }

std::string Symbolizer::MissingDebugFile(Handle file) {
  Conversation conversation = state_->About(file);
  // Any question makes the worker open the file, and this is the cheapest one.
  conversation.Ask<DebugLink>(Question::kSharedLink);
  return conversation.file().missing;
}

bool Symbolizer::SupplyDebugFile(Handle file, UniqueFd candidate) {
  const std::string wanted = MissingDebugFile(file);
  if (wanted.empty()) return true;
  {
    Conversation conversation = state_->About(file);
    AddedFile& added = conversation.file();
    added.supplied[wanted] = std::move(candidate);
    conversation.Reopen();
    const std::lock_guard lock(added.problems_mutex);
    added.problems.clear();
  }
  return MissingDebugFile(file) != wanted;
}

ElfSummary Symbolizer::Summarize(Handle file) {
  auto summary = state_->About(file).Ask<ElfSummary>(Question::kSummarize);
  CheckAnswer(summary);
  return summary;
}

void Symbolizer::ReadUnwindTable(Handle file,
                                 const std::function<void(const UnwindTable&)>& take_piece) {
  Conversation conversation = state_->About(file);
  std::optional<unwind_row> previous;
  for (uint64_t first_row = 0;; first_row += kRowsPerPiece) {
    const auto piece = conversation.Ask<UnwindTable>(Question::kUnwindTable, first_row);
    const bool is_last = piece.rows.size() != kRowsPerPiece;
    CheckAnswer(piece, previous, is_last);
    take_piece(piece);
    if (is_last) return;
    previous = piece.rows.back();
  }
}

std::vector<SourceFrames> Symbolizer::Symbolize(Handle file, std::span<const uint64_t> addresses) {
  std::vector<SourceFrames> all;
  all.reserve(addresses.size());
  while (all.size() < addresses.size()) {
    const auto batch = addresses.subspan(
        all.size(), std::min(kAddressesPerRequest, addresses.size() - all.size()));
    const std::vector<uint64_t> wanted(batch.begin(), batch.end());
    Conversation conversation = state_->About(file);
    auto answers = wire::Decode<std::vector<SourceFrames>>(
        conversation.Exchange(Question::kSymbolize, [&](WorkerProcess& worker) {
          OfferSplitFiles(worker, conversation.file(), wanted);
          return worker.Ask(wire::Encode(Question::kSymbolize, file, wanted));
        }));
    CheckAnswer(answers, batch.size());
    CollectProblems(conversation);
    std::move(answers.begin(), answers.end(), std::back_inserter(all));
  }
  return all;
}

std::vector<std::string> Symbolizer::DebugInfoProblems(Handle file) {
  const std::shared_ptr<AddedFile> added = state_->Find(file);
  const std::lock_guard lock(added->problems_mutex);
  return added->problems;
}

AllocatorPlan Symbolizer::PlanAllocatorProbes(Handle file) {
  auto plan = state_->About(file).Ask<AllocatorPlan>(Question::kPlanProbes);
  CheckAnswer(plan, state_->Find(file)->Size());
  return plan;
}

std::vector<FunctionEntry> Symbolizer::FindFunctions(Handle file,
                                                     std::span<const std::string> globs) {
  auto functions = state_->About(file).Ask<std::vector<FunctionEntry>>(
      Question::kFindFunctions, std::vector(globs.begin(), globs.end()));
  CheckAnswer(functions, state_->Find(file)->Size());
  return functions;
}

}  // namespace profd
