#include "symbolizer/symbolizer.h"

#include <absl/cleanup/cleanup.h>

#include <map>
#include <mutex>
#include <set>

#include "symbolizer/added_file.h"
#include "symbolizer/answer_checks.h"
#include "symbolizer/debug_file_search.h"
#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/worker_process.h"

namespace profd {
namespace {

// Bounds the time and the size of one answer, and lets other callers take turns.
constexpr size_t kAddressesPerRequest = 4096;
constexpr size_t kMaxProblems = 4;

}  // namespace

struct Symbolizer::State {
  std::shared_ptr<AddedFile> Find(Handle handle) {
    const std::lock_guard lock(files_mutex);
    const auto file = files.find(handle);
    if (file == files.end()) throw Error("the file is no longer known to the symbolizer");
    return file->second;
  }

  template <typename Answer, typename... Arguments>
  Answer Ask(Handle handle, Question question, const Arguments&... arguments) {
    const std::string request = wire::Encode(question, handle, arguments...);
    return wire::Decode<Answer>(
        Exchange(*Find(handle), question, [&] { return worker->Ask(request); }));
  }

  // Runs `converse` with a worker that has the file open.
  std::string Exchange(AddedFile& file, Question question,
                       const std::function<std::string()>& converse) {
    const std::lock_guard lock(worker_mutex);
    const absl::Cleanup note_use = [this] { last_used = Now(); };
    CloseRemovedFiles();
    while (!file.fatal.contains(question)) {
      // A used worker may have died of something else: only a fresh one proves the file guilty.
      const bool fresh = !worker;
      if (fresh) StartWorker();
      try {
        if (!opened.contains(file.handle)) OpenInWorker(*worker, file);
        opened.insert(file.handle);
        return converse();
      } catch (const ChannelError& error) {
        StopWorker();
        if (fresh || dynamic_cast<const ChannelTimeout*>(&error)) {
          file.fatal[question] = std::string("the symbol worker ") + error.what();
        }
      } catch (const Error& error) {
        throw Error("cannot read " + file.path + ": " + error.what());
      }
    }
    throw WorkerFailure("cannot read " + file.path + ": " + file.fatal[question]);
  }

  // Needs worker_mutex.
  void CloseRemovedFiles() {
    std::vector<Handle> handles;
    {
      const std::lock_guard lock(files_mutex);
      handles.swap(removed);
    }
    try {
      for (const Handle handle : handles) {
        if (opened.erase(handle) > 0) worker->Ask(wire::Encode(Question::kClose, handle));
      }
    } catch (const Error&) {
      StopWorker();
    }
    // This gives all its memory back.
    if (!handles.empty() && opened.empty()) StopWorker();
  }

  void StartWorker() {
    try {
      worker = std::make_unique<WorkerProcess>(program, patience_ns);
    } catch (const Error& error) {
      throw WorkerFailure(error.what());
    }
  }

  void StopWorker() {
    worker.reset();
    opened.clear();
  }

  std::string program;
  int64_t patience_ns = 0;

  // Never held for long, so Add and Remove do not wait for the worker.
  std::mutex files_mutex;
  std::map<Handle, std::shared_ptr<AddedFile>> files;
  std::vector<Handle> removed;
  Handle last_handle = 0;

  std::mutex worker_mutex;
  std::unique_ptr<WorkerProcess> worker;
  std::set<Handle> opened;
  int64_t last_used = 0;
};

Symbolizer::Symbolizer(std::string program, int64_t patience_ns)
    : state_(std::make_unique<State>()) {
  state_->program = std::move(program);
  state_->patience_ns = patience_ns;
}

Symbolizer::~Symbolizer() = default;

Symbolizer::Handle Symbolizer::Add(UniqueFd file, std::string path, UniqueFd root,
                                   Credentials reader) {
  const std::lock_guard lock(state_->files_mutex);
  const Handle handle = ++state_->last_handle;
  state_->files[handle] = std::make_shared<AddedFile>(
      AddedFile{handle, std::move(file), std::move(path), std::move(root), std::move(reader)});
  return handle;
}

Symbolizer::Handle Symbolizer::AddFrom(Symbolizer& other, Handle file) {
  const std::shared_ptr<AddedFile> from = other.state_->Find(file);
  const Handle handle = Add(Duplicate(from->fd), from->path, Duplicate(from->root), from->reader);
  state_->Find(handle)->kept = from->kept;
  return handle;
}

void Symbolizer::AllowRetry(Handle file) {
  const std::lock_guard lock(state_->worker_mutex);
  state_->Find(file)->fatal.clear();
}

void Symbolizer::Remove(Handle file) {
  {
    const std::lock_guard lock(state_->files_mutex);
    state_->files.erase(file);
    state_->removed.push_back(file);
  }
  const std::unique_lock lock(state_->worker_mutex, std::try_to_lock);
  if (lock) state_->CloseRemovedFiles();
}

void Symbolizer::StopIfIdle(int64_t idle_ns) {
  const std::unique_lock lock(state_->worker_mutex, std::try_to_lock);
  if (lock && Now() - state_->last_used >= idle_ns) state_->StopWorker();
}

std::string Symbolizer::MissingDebugFile(Handle file) {
  // Any question has the worker open the file, and this is the cheapest.
  state_->Ask<DebugLink>(file, Question::kSharedLink);
  const std::lock_guard lock(state_->worker_mutex);
  return state_->Find(file)->missing;
}

bool Symbolizer::SupplyDebugFile(Handle file, UniqueFd candidate) {
  const std::string wanted = MissingDebugFile(file);
  if (wanted.empty()) return true;
  {
    const std::lock_guard lock(state_->worker_mutex);
    state_->Find(file)->supplied[wanted] = std::move(candidate);
    state_->opened.erase(file);
  }
  return MissingDebugFile(file) != wanted;
}

ElfSummary Symbolizer::Summarize(Handle file) {
  auto summary = state_->Ask<ElfSummary>(file, Question::kSummarize);
  CheckAnswer(summary);
  return summary;
}

void Symbolizer::ReadUnwindTable(Handle file,
                                 const std::function<void(const UnwindTable&)>& take_piece) {
  std::optional<unwind_row> previous;
  for (uint64_t first_row = 0;; first_row += kRowsPerPiece) {
    const auto piece = state_->Ask<UnwindTable>(file, Question::kUnwindTable, first_row);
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
    const std::shared_ptr<AddedFile> added = state_->Find(file);
    auto answers =
        wire::Decode<std::vector<SourceFrames>>(state_->Exchange(*added, Question::kSymbolize, [&] {
          OfferSplitFiles(*state_->worker, *added, wanted);
          return state_->worker->Ask(wire::Encode(Question::kSymbolize, file, wanted));
        }));
    CheckAnswer(answers, batch.size());
    std::move(answers.begin(), answers.end(), std::back_inserter(all));
  }
  return all;
}

std::vector<std::string> Symbolizer::DebugInfoProblems(Handle file) {
  auto problems = state_->Ask<std::vector<std::string>>(file, Question::kProblems);
  const std::lock_guard lock(state_->worker_mutex);
  const std::set<std::string>& refusals = state_->Find(file)->refusals;
  problems.insert(problems.begin(), refusals.begin(), refusals.end());
  problems.resize(std::min(problems.size(), kMaxProblems));
  for (std::string& problem : problems) problem = PrintableLine(problem);
  return problems;
}

AllocatorPlan Symbolizer::PlanAllocatorProbes(Handle file) {
  auto plan = state_->Ask<AllocatorPlan>(file, Question::kPlanProbes);
  CheckAnswer(plan, state_->Find(file)->Size());
  return plan;
}

std::vector<FunctionEntry> Symbolizer::FindFunctions(Handle file,
                                                     std::span<const std::string> globs) {
  auto functions = state_->Ask<std::vector<FunctionEntry>>(file, Question::kFindFunctions,
                                                           std::vector(globs.begin(), globs.end()));
  CheckAnswer(functions, state_->Find(file)->Size());
  return functions;
}

}  // namespace profd
