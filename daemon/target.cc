#include "daemon/target.h"

#include <utility>

#include "common/error.h"

namespace profd {

Target::Target(Services& services, const RecordingSettings& settings, pid_t pid)
    : services_(services),
      settings_(settings),
      pid_(pid),
      heap_sources_(services, settings),
      probes_(std::make_unique<ProcessProbes>(services, settings, pid)) {}

Target::~Target() { services_.probe_remover.Dispose(Stop()); }

void Target::Attach(std::shared_ptr<Image> image) {
  image_ = std::move(image);
  layout_.emplace(services_.programs, image_->id);
  target state{.recording = settings_.number, .image = image_->id};
  if (settings_.launched) state.flags |= TARGET_FOLLOW_CHILDREN;
  if (settings_.options.unwind == UnwindMode::kCopy) state.flags |= TARGET_COPY_STACKS;
  if (!services_.programs.targets.Set(pid_, state)) {
    throw Error("too many processes are being recorded; detach from some");
  }
  // From here on its exit cannot go unnoticed.
  if (LiveThread(pid_) == 0) throw Error("the process has just exited; check the PID");

  image_->Rescan();
  for (const Mapping& mapping : image_->space.Live()) {
    if (mapping.file) mapping.file->LoadTable();
  }
  Publish();
  heap_sources_.BeginImage(image_, HeapSources::Birth::kAttach);
  Cover(/*on_time=*/true);
  cpu_time_before_ = ReadCpuTime(pid_);
}

void Target::Begin(std::shared_ptr<Image> image, HeapSources::Birth birth) {
  if (image_) {
    // An image can end before its turn to be probed has come.
    Refresh();
    heap_sources_.EndImage();
    image_->tally.CloseLedger();
  }
  image_ = std::move(image);
  layout_.emplace(services_.programs, image_->id);
  covered_version_.reset();
  needs_scan_ = true;
  heap_sources_.BeginImage(image_, birth);
}

void Target::OnThreadExit(pid_t thread) {
  probes_->OnThreadExit(thread);
  // The library reports this itself, in order with its other events.
  if (!heap_sources_.WantsUprobes()) return;
  const HeapEvent event{.tid = thread, .kind = HeapEvent::Kind::kThreadExit};
  image_->tally.Apply({&event, 1});
}

void Target::OnUnmapping(int64_t time) {
  image_->NoteUnmapping(time);
  needs_scan_ = true;
}

void Target::Refresh() {
  const bool scans = std::exchange(needs_scan_, false);
  if (scans) image_->Rescan();
  const bool remapped = covered_version_ != image_->space.version();
  if (std::exchange(tables_changed_, false) || scans || remapped) Publish();
  if (remapped || covered_heap_ != heap_sources_.WantsUprobes()) Cover(/*on_time=*/false);
}

void Target::Publish() { layout_->Publish(image_->space.Live(), image_->scanned_epoch()); }

void Target::Cover(bool on_time) {
  covered_version_ = image_->space.version();
  covered_heap_ = heap_sources_.WantsUprobes();
  probes_->Cover(image_, covered_heap_, on_time);
}

int64_t Target::CpuTime(std::optional<int64_t> total) const {
  return std::max<int64_t>(0, (total ? *total : ReadCpuTime(pid_)) - cpu_time_before_);
}

std::unique_ptr<ProcessProbes> Target::Stop() {
  if (!probes_) return nullptr;
  probes_->Disarm();
  heap_sources_.EndImage();
  return std::move(probes_);
}

}  // namespace profd
