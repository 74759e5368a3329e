#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "symbolizer/symbolizer.h"
#include "symbolizer/worker/worker_process.h"

namespace profd {

// Lends out symbol workers. One worker serves every file until it stays busy for too long, and then
// another is started. So a file that is slow to read delays only the questions about it. A file
// stays with the worker that has read it. Thread-safe.
class WorkerPool {
 private:
  struct Worker;

 public:
  static constexpr size_t kMaxWorkers = 4;

  // The sole use of one worker, for questions about one file. A file has one lease at a time.
  class Lease {
   public:
    Lease(WorkerPool& pool, Symbolizer::Handle file);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    bool is_running() const { return worker_.process != nullptr; }
    // Starts it if it is not running. Throws a WorkerFailure if that cannot be done.
    WorkerProcess& Process();
    void Stop() { worker_.Stop(); }

    bool has_file_open() const { return worker_.opened.contains(file_); }
    void NoteFileOpened() { worker_.opened.insert(file_); }
    void ForgetFile() { worker_.opened.erase(file_); }

   private:
    WorkerPool& pool_;
    const Symbolizer::Handle file_;
    Worker& worker_;
  };

  WorkerPool(std::string program, int64_t patience_ns)
      : program_(std::move(program)), patience_ns_(patience_ns) {}

  // A worker ends with its last file.
  void Close(Symbolizer::Handle file);
  void StopIdle(int64_t idle_ns);

 private:
  struct Worker {
    void Stop() {
      process.reset();
      opened.clear();
    }

    // These three belong to whoever has set `busy`.
    std::unique_ptr<WorkerProcess> process;
    std::set<Symbolizer::Handle> opened;
    int64_t last_used = 0;

    bool busy = false;
    std::set<Symbolizer::Handle> files;  // Those that it serves. It closes any others.
  };

  Worker& Acquire(Symbolizer::Handle file);
  // Null if the file should wait longer.
  Worker* Choose(Symbolizer::Handle file, int64_t waited_ns);
  void Release(Worker& worker);

  const std::string program_;
  const int64_t patience_ns_;
  std::mutex mutex_;  // Never held while a worker is asked.
  std::condition_variable released_;
  std::list<Worker> workers_;
};

}  // namespace profd
